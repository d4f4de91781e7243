// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the object and the variable at an address.

#include "holders/data_symbols.h"

#include "capture/objects.h"
#include "platform/names.h"
#include "symbols/elf_file.h"

#include "pub_tool_aspacemgr.h"

typedef struct {
   const DebugInfo* object;
   ElfSymbols symbols; // by address
   Extent names;
} SymbolTable;

static const DebugInfo* executable;
static VECTOR(const DebugInfo*) loaded; // Valgrind's list keeps unloaded objects too
static VECTOR(SymbolTable) tables;

static void on_object_loaded(const DebugInfo* object)
{
   vector_push(&loaded, object);
}

static void on_object_unloaded(Addr start, Addr end)
{
   for (SizeT i = loaded.count; i-- > 0;)
      if (VG_(DebugInfo_get_text_avma)(loaded.items[i]) - start < end - start)
         loaded.items[i] = loaded.items[--loaded.count];
}

void data_symbols_start(void)
{
   objects_subscribe(on_object_loaded, on_object_unloaded);
}

void data_symbols_note_executable(void)
{
   for (const DebugInfo* object = VG_(next_DebugInfo)(NULL); object; object = VG_(next_DebugInfo)(object)) {
      const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
      // The tool's own file is in the list too. The loader has a name as a library.
      if (code && code->kind == SkFileC &&
         (!executable || VG_STREQ(VG_(DebugInfo_get_soname)(object), "NONE")))
         executable = object;
   }
}

const DebugInfo* data_symbols_executable(void)
{
   return executable;
}

const DebugInfo* data_symbols_object_at(Addr address)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   const HChar* path = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   vector_for_each (object, &loaded)
      if (path ? VG_STREQ(VG_(DebugInfo_get_filename)(*object), path)
               : address - VG_(DebugInfo_get_bss_avma)(*object) < VG_(DebugInfo_get_bss_size)(*object))
         return *object;
   return NULL;
}

static Int compare_symbols(const void* left, const void* right)
{
   const ELF_TYPE(Sym)* a = left;
   const ELF_TYPE(Sym)* b = right;
   return a->st_value != b->st_value ? COMPARE(a->st_value, b->st_value) : COMPARE(a->st_size, b->st_size);
}

static const SymbolTable* table_of(const DebugInfo* object)
{
   vector_for_each (table, &tables)
      if (table->object == object)
         return table;
   SymbolTable table = {object};
   ElfFile file;
   if (elf_open(&file, object)) {
      table.symbols = elf_symbols(&file, STT_OBJECT, &table.names);
      vector_sort(&table.symbols, compare_symbols);
      elf_close(&file);
   }
   vector_push(&tables, table);
   return &tables.items[tables.count - 1];
}

static const HChar* find_in_file(const DebugInfo* object, Addr address, Addr* start)
{
   const SymbolTable* table = table_of(object);
   Addr bias = VG_(DebugInfo_get_text_bias)(object);
   SizeT n_at_or_below = 0;
   for (SizeT high = table->symbols.count; n_at_or_below < high;) {
      SizeT middle = n_at_or_below + (high - n_at_or_below) / 2;
      if (table->symbols.items[middle].st_value <= address - bias)
         n_at_or_below = middle + 1;
      else
         high = middle;
   }
   const ELF_TYPE(Sym)* symbol = n_at_or_below ? &table->symbols.items[n_at_or_below - 1] : NULL;
   ElfFile file;
   if (!symbol || address - bias - symbol->st_value >= symbol->st_size || !elf_open(&file, object))
      return NULL;
   const HChar* name = elf_read_text(&file, table->names, symbol->st_name);
   elf_close(&file);
   *start = symbol->st_value + bias;
   return name;
}

const HChar* data_symbols_find(const DebugInfo* object, Addr address, Addr* start)
{
   const HChar* symbol;
   PtrdiffT offset;
   if (VG_(get_datasym_and_offset)(VG_(current_DiEpoch)(), address, &symbol, &offset)) {
      *start = address - offset;
      return name_intern(symbol);
   }
   return find_in_file(object, address, start);
}

void data_symbols_forget(void)
{
   vector_for_each (table, &tables)
      vector_free(&table->symbols);
   vector_free(&tables);
}
