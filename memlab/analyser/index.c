// SPDX-License-Identifier: GPL-2.0-or-later
// Finds entries of the debug information by address and by name.

#include "analyser/index.h"

#include <inttypes.h>
#include <stdio.h>

enum { N_BUCKETS = 1 << 16 };

// libdw's entries do not know their parents, so the index keeps the extent of each scope.
typedef struct {
   void* start;
   void* end;     // NULL if it ends with its parent
   size_t parent; // counted from 1
} Scope;

typedef struct {
   uint64_t start, end;
   void* entry;
   size_t unit;
} Code;

typedef LIST(Code) CodeList;

typedef struct {
   Entry top;
   Entry line_unit; // the skeleton of a split unit, or else `top`
   bool is_read;
   LIST(Scope) scopes;
   CodeList functions;
} Unit;

// A variable under its address, or a class under the hash of its name.
typedef struct {
   uint64_t key;
   void* entry;
   uint32_t unit;
   uint32_t next; // in its bucket, counted from 1
} Item;

typedef struct {
   LIST(Item) items;
   uint32_t buckets[N_BUCKETS];
} Table;

typedef struct Index {
   LIST(Unit) units;
   Unit** by_address; // of their descriptors in libdw
   size_t n_read;     // all units before this one have been read
   CodeList unit_code;
   Table variables, thread_variables, classes;
} Index;

static uint32_t* bucket_of(Table* table, uint64_t key)
{
   return &table->buckets[key * 0x9E3779B97F4A7C15ULL >> 48];
}

static void table_add(Table* table, uint64_t key, Entry entry, const Unit* unit)
{
   uint32_t* bucket = bucket_of(table, key);
   list_push(&table->items, (Item){key, entry.die.addr, unit - entry.object->index->units.items, *bucket});
   *bucket = table->items.count;
}

static uint64_t key_of_class(const char* name)
{
   return text_hash(name, strcspn(name, "<"));
}

static Entry entry_at(const Unit* unit, void* address)
{
   Entry entry = {.object = unit->top.object};
   return dwarf_die_addr_die(dwarf_cu_getdwarf(unit->top.die.cu), address, &entry.die) ? entry : (Entry){0};
}

// The linker leaves the address 0 to the functions that it drops.
static void add_code(CodeList* list, Entry entry, size_t unit)
{
   Dwarf_Addr base, start, end;
   for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry.die, at, &base, &start, &end)) > 0;)
      if (start > 1)
         list_push(list, (Code){start, end, entry.die.addr, unit});
}

static void add_units(Index* index, Object* object, Dwarf* dwarf, bool only_types)
{
   Dwarf_Die top, split;
   uint8_t type;
   for (Dwarf_CU* cu = NULL; dwarf && dwarf_get_units(dwarf, cu, &cu, NULL, &type, &top, &split) == 0;) {
      if (!top.cu || (only_types && type != DW_UT_split_type && type != DW_UT_type))
         continue;
      bool is_split = type == DW_UT_skeleton && split.cu;
      add_code(&index->unit_code, (Entry){object, top}, index->units.count);
      list_push(&index->units, (Unit){.top = {object, is_split ? split : top}, .line_unit = {object, top}});
      if (is_split)
         add_units(index, object, dwarf_cu_getdwarf(split.cu), true);
   }
}

static int compare_units(const void* left, const void* right)
{
   return COMPARE(
      (uintptr_t)(*(Unit* const*)left)->top.die.cu, (uintptr_t)(*(Unit* const*)right)->top.die.cu);
}

static int compare_code(const void* left, const void* right)
{
   const Code* a = left;
   const Code* b = right;
   return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

static void sort_code(CodeList* list)
{
   if (list->count)
      qsort(list->items, list->count, sizeof(Code), compare_code);
}

static const Code* find_code(const CodeList* list, uint64_t address)
{
   size_t n_before = 0;
   for (size_t high = list->count; n_before < high;) {
      size_t middle = n_before + (high - n_before) / 2;
      if (list->items[middle].start <= address)
         n_before = middle + 1;
      else
         high = middle;
   }
   return n_before && address < list->items[n_before - 1].end ? &list->items[n_before - 1] : NULL;
}

static Index* index_of(Object* object)
{
   if (object->index)
      return object->index;
   Index* index = object->index = allocate(sizeof(Index));
   Dwarf* dwarf = object_dwarf(object);
   add_units(index, object, dwarf, false);
   add_units(index, object, dwarf ? dwarf_getalt(dwarf) : NULL, false);
   sort_code(&index->unit_code);
   index->by_address = allocate((index->units.count + 1) * sizeof(Unit*));
   for (size_t i = 0; i < index->units.count; i++)
      index->by_address[i] = &index->units.items[i];
   qsort(index->by_address, index->units.count, sizeof(Unit*), compare_units);
   return index;
}

static Unit* unit_of(Entry entry)
{
   const Index* index = index_of(entry.object);
   Unit** found = bsearch(
      &(Unit*){&(Unit){.top = entry}}, index->by_address, index->units.count, sizeof(Unit*), compare_units);
   return found ? *found : NULL;
}

static void add_variable(Unit* unit, Entry variable)
{
   Dwarf_Attribute location, indexed;
   Dwarf_Op* steps;
   size_t n_steps;
   // Reading a location is slow, so those of local variables are told by their first byte.
   Dwarf_Block bytes;
   if (!dwarf_attr(&variable.die, DW_AT_location, &location) || dwarf_formblock(&location, &bytes) != 0 ||
      bytes.length == 0 || bytes.data[0] == DW_OP_fbreg ||
      dwarf_getlocation(&location, &steps, &n_steps) != 0 || n_steps == 0 || n_steps > 2)
      return;
   Dwarf_Addr address = steps[0].number;
   uint8_t first = steps[0].atom;
   bool is_indexed_address = first == DW_OP_addrx || first == DW_OP_GNU_addr_index;
   if ((is_indexed_address || first == DW_OP_constx || first == DW_OP_GNU_const_index) &&
      (dwarf_getlocation_attr(&location, steps, &indexed) != 0 ||
         (dwarf_formaddr(&indexed, &address) != 0 && dwarf_formudata(&indexed, &address) != 0)))
      return;
   Index* index = variable.object->index;
   uint8_t last = steps[n_steps - 1].atom;
   if (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
      table_add(&index->thread_variables, address, variable, unit);
   else if ((first == DW_OP_addr || is_indexed_address) && (n_steps == 1 || last == DW_OP_plus_uconst))
      table_add(&index->variables, address + (n_steps == 2 ? steps[1].number : 0), variable, unit);
}

// Gives whether there may be more to find among the entry's children.
static bool note_entry(Unit* unit, Entry* entry)
{
   switch (dwarf_tag(&entry->die)) {
   case DW_TAG_variable:
      add_variable(unit, *entry);
      return false;
   case DW_TAG_structure_type:
   case DW_TAG_class_type:
   case DW_TAG_union_type: {
      const char* name = entry_is_declaration(*entry) ? NULL : entry_name(*entry);
      if (name)
         table_add(&entry->object->index->classes, key_of_class(name), *entry, unit);
      return true;
   }
   case DW_TAG_subprogram:
      if (dwarf_hasattr(&entry->die, DW_AT_low_pc) || dwarf_hasattr(&entry->die, DW_AT_ranges))
         add_code(&unit->functions, *entry, 0);
      return !entry_is_declaration(*entry);
   case DW_TAG_namespace:
   case DW_TAG_lexical_block:
      return true;
   default:
      return false;
   }
}

static void read_children(Unit* unit, Entry parent, size_t parent_scope, unsigned depth)
{
   for (Entry entry = entry_first_child(parent), next; entry.object; entry = next) {
      bool is_scope = note_entry(unit, &entry) && dwarf_haschildren(&entry.die) > 0;
      next = entry_next(entry);
      if (is_scope && depth < MAX_NESTING) {
         void* end = next.object ? next.die.addr
            : parent_scope       ? unit->scopes.items[parent_scope - 1].end
                                 : NULL;
         list_push(&unit->scopes, (Scope){entry.die.addr, end, parent_scope});
         read_children(unit, entry, unit->scopes.count, depth + 1);
      }
   }
}

static Unit* read_unit(Unit* unit)
{
   if (!unit->is_read) {
      unit->is_read = true;
      read_children(unit, unit->top, 0, 0);
      sort_code(&unit->functions);
   }
   return unit;
}

// Offers what the table has so far, and then reads one more unit at a time.
static bool search(Index* index, Table* table, uint64_t key, bool (*accept)(Entry, void*), void* context)
{
   for (uint32_t offered = 0;; read_unit(&index->units.items[index->n_read++])) {
      while (*bucket_of(table, key) > offered) {
         uint32_t newest = *bucket_of(table, key);
         for (uint32_t number = newest; number > offered; number = table->items.items[number - 1].next) {
            Item item = table->items.items[number - 1];
            if (item.key == key && accept(entry_at(&index->units.items[item.unit], item.entry), context))
               return true;
         }
         offered = newest;
      }
      if (index->n_read == index->units.count)
         return false;
   }
}

Entry index_function(Object* object, uint64_t address, Entry* line_unit)
{
   Index* index = index_of(object);
   const Code* code = find_code(&index->unit_code, address);
   *line_unit = (Entry){0};
   if (!code)
      return (Entry){0};
   const Unit* unit = read_unit(&index->units.items[code->unit]);
   *line_unit = unit->line_unit;
   code = find_code(&unit->functions, address);
   return code ? entry_at(unit, code->entry) : (Entry){0};
}

static bool take_first(Entry entry, void* result)
{
   *(Entry*)result = entry;
   return true;
}

Entry index_variable(Object* object, uint64_t address, bool is_thread_local)
{
   Index* index = index_of(object);
   Entry found = {0};
   search(index, is_thread_local ? &index->thread_variables : &index->variables, address, take_first, &found);
   return found;
}

bool index_classes(Object* object, const char* name, bool (*accept)(Entry, void*), void* context)
{
   if (!object_dwarf(object))
      return false;
   Index* index = index_of(object);
   return search(index, &index->classes, key_of_class(name), accept, context);
}

Entry index_parent(Entry entry)
{
   Unit* unit = entry.object ? unit_of(entry) : NULL;
   if (!unit)
      return (Entry){0};
   const Scope* scopes = read_unit(unit)->scopes.items;
   size_t number = 0;
   for (size_t high = unit->scopes.count; number < high;) {
      size_t middle = number + (high - number) / 2;
      if (scopes[middle].start < entry.die.addr)
         number = middle + 1;
      else
         high = middle;
   }
   while (number && scopes[number - 1].end && scopes[number - 1].end <= entry.die.addr)
      number = scopes[number - 1].parent;
   return number ? entry_at(unit, scopes[number - 1].start) : (Entry){0};
}

const char* index_handle(Entry entry)
{
   const Unit* unit = entry.object ? unit_of(entry) : NULL;
   return unit ? text_format("%u.%tu.%tu", entry.object->number, unit - entry.object->index->units.items,
                    (char*)entry.die.addr - (char*)unit->top.die.addr)
               : NULL;
}

Entry index_entry_of(const char* handle)
{
   unsigned long numbers[3];
   for (size_t i = 0; i < COUNT_OF(numbers); i++) {
      char* end;
      numbers[i] = strtoul(handle, &end, 10);
      handle = end + (*end == '.');
   }
   Object* object = objects_find(numbers[0]);
   if (!object || numbers[1] >= index_of(object)->units.count)
      return (Entry){0};
   const Unit* unit = &object->index->units.items[numbers[1]];
   return entry_at(unit, (char*)unit->top.die.addr + numbers[2]);
}
