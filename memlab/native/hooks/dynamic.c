// SPDX-License-Identifier: GPL-2.0-or-later
// Reads and changes the dynamic tables of the loaded objects.

#include "native/hooks/dynamic.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/system/calls.h"

#ifdef __LP64__
#define SYMBOL_OF_RELOCATION ELF64_R_SYM
#else
#define SYMBOL_OF_RELOCATION ELF32_R_SYM
#endif

enum { VERSION_IS_HIDDEN = 0x8000 };

static Addr entry_of(const struct link_map* record, ElfW(Sxword) tag)
{
   for (const ElfW(Dyn)* entry = record->l_ld; entry && entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == tag)
         return entry->d_un.d_val;
   return 0;
}

// The loader adds the bias to these entries, unless the table is read-only.
static void* table_of(const struct link_map* record, ElfW(Sxword) tag)
{
   Addr address = entry_of(record, tag);
   return (void*)(address && address < record->l_addr ? address + record->l_addr : address);
}

static Bool is_own(const struct link_map* record)
{
   return record->l_ld == _DYNAMIC;
}

static void open_object(DynamicObject* object, const struct link_map* record)
{
   *object = (DynamicObject){record, record->l_addr, table_of(record, DT_SYMTAB), table_of(record, DT_STRTAB),
      table_of(record, DT_GNU_HASH), table_of(record, DT_HASH), table_of(record, DT_VERSYM)};
}

Bool dynamic_next(DynamicObject* object)
{
   const struct link_map* record = object->record ? object->record->l_next : _r_debug.r_map;
   if (record && is_own(record))
      record = record->l_next;
   if (record)
      open_object(object, record);
   return record != NULL;
}

Bool dynamic_defines_function(const DynamicSymbol* symbol)
{
   UInt type = ELF32_ST_TYPE(symbol->st_info);
   return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static Bool is_definition(const DynamicObject* object, UInt index, const HChar* name)
{
   const DynamicSymbol* symbol = &object->symbols[index];
   return dynamic_defines_function(symbol) && strcmp(object->names + symbol->st_name, name) == 0 &&
      !(object->versions && (object->versions[index] & VERSION_IS_HIDDEN));
}

typedef struct {
   UInt n_buckets;
   const UInt* buckets;
   const UInt* hashes; // by the index of a symbol. The lowest bit ends a bucket
} GnuHash;

static GnuHash open_hash(const UInt* table)
{
   const UInt* buckets = (const UInt*)((const Addr*)(table + 4) + table[2]);
   return (GnuHash){table[0], buckets, buckets + table[0] - table[1]};
}

UInt dynamic_count_symbols(const DynamicObject* object)
{
   if (!object->gnu_hash)
      return object->old_hash ? object->old_hash[1] : 0;
   GnuHash table = open_hash(object->gnu_hash);
   UInt last = 0;
   for (UInt i = 0; i < table.n_buckets; i++)
      last = MAX_OF(last, table.buckets[i]);
   while (last > 0 && !(table.hashes[last] & 1))
      last++;
   return MAX_OF(last + 1, object->gnu_hash[1]);
}

DynamicSymbol* dynamic_find(const DynamicObject* object, const HChar* name)
{
   if (!object->gnu_hash) {
      for (UInt i = 0; i < dynamic_count_symbols(object); i++)
         if (is_definition(object, i, name))
            return &object->symbols[i];
      return NULL;
   }
   UInt hash = 5381;
   for (const HChar* at = name; *at; at++)
      hash = hash * 33 + (UChar)*at;
   GnuHash table = open_hash(object->gnu_hash);
   for (UInt i = table.n_buckets ? table.buckets[hash % table.n_buckets] : 0; i > 0; i++) {
      if ((table.hashes[i] ^ hash) <= 1 && is_definition(object, i, name))
         return &object->symbols[i];
      if (table.hashes[i] & 1)
         break;
   }
   return NULL;
}

DynamicSymbol* dynamic_find_first(const HChar* name, Bool is_after_us, DynamicObject* object)
{
   *object = (DynamicObject){0};
   for (const struct link_map* record = _r_debug.r_map; is_after_us && record; record = record->l_next)
      if (is_own(record))
         object->record = record;
   while (dynamic_next(object)) {
      DynamicSymbol* symbol = dynamic_find(object, name);
      if (symbol)
         return symbol;
   }
   return NULL;
}

void* dynamic_address(const DynamicObject* object, const DynamicSymbol* symbol)
{
   void* address = (void*)(object->bias + symbol->st_value);
   if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
      return ((void* (*)(UWord))address)(getauxval(AT_HWCAP));
   return address;
}

// Both kinds of relocation start with the same two fields.
static void visit_table(
   const DynamicObject* object, const UChar* table, SizeT bytes, SizeT step, SlotVisitor visit, void* context)
{
   for (SizeT at = 0; table && at < bytes; at += step) {
      const ElfW(Rel)* relocation = (const ElfW(Rel)*)(table + at);
      UInt index = SYMBOL_OF_RELOCATION(relocation->r_info);
      Addr place = object->bias + relocation->r_offset;
      if (index != 0 && place % sizeof(Addr) == 0)
         visit(object, &object->symbols[index], (Addr*)place, context);
   }
}

void dynamic_visit_slots(const DynamicObject* object, SlotVisitor visit, void* context)
{
   const struct link_map* record = object->record;
   SizeT step = entry_of(record, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
   visit_table(object, table_of(record, DT_JMPREL), entry_of(record, DT_PLTRELSZ), step, visit, context);
   visit_table(
      object, table_of(record, DT_RELA), entry_of(record, DT_RELASZ), sizeof(ElfW(Rela)), visit, context);
   visit_table(
      object, table_of(record, DT_REL), entry_of(record, DT_RELSZ), sizeof(ElfW(Rel)), visit, context);
}

typedef struct {
   const ElfW(Phdr) * first, *end;
} Segments;

typedef struct {
   const DynamicObject* object;
   Segments segments;
} SegmentSearch;

static int match_object(struct dl_phdr_info* info, size_t size, void* context)
{
   SegmentSearch* search = context;
   if (info->dlpi_addr != search->object->bias || info->dlpi_name != search->object->record->l_name)
      return 0;
   search->segments = (Segments){info->dlpi_phdr, info->dlpi_phdr + info->dlpi_phnum};
   return 1;
}

static Segments segments_of(const DynamicObject* object)
{
   SegmentSearch search = {object};
   dl_iterate_phdr(match_object, &search);
   return search.segments;
}

void dynamic_code_range(const DynamicObject* object, Addr* start, Addr* end)
{
   Segments segments = segments_of(object);
   *start = *end = 0;
   for (const ElfW(Phdr)* segment = segments.first; segment < segments.end; segment++) {
      if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
         *start = *start ? *start : object->bias + segment->p_vaddr;
         *end = object->bias + segment->p_vaddr + segment->p_memsz;
      }
   }
}

// The loader protects only the whole pages of the part that is read-only after relocation.
static Int protection_at(const DynamicObject* object, Addr address, Addr page_mask)
{
   Segments segments = segments_of(object);
   Int protection = PROT_NONE;
   for (const ElfW(Phdr)* segment = segments.first; segment < segments.end; segment++) {
      Addr start = object->bias + segment->p_vaddr;
      Addr end = start + segment->p_memsz;
      if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) && address < (end & page_mask))
         return PROT_READ;
      if (segment->p_type == PT_LOAD && address >= start && address < end)
         protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
            (segment->p_flags & PF_X ? PROT_EXEC : 0);
   }
   return protection;
}

Bool dynamic_write(const DynamicObject* object, Addr* place, Addr value)
{
   SizeT page_size = getauxval(AT_PAGESZ);
   Addr page = (Addr)place & -page_size;
   Int protection = protection_at(object, (Addr)place, -page_size);
   Bool is_protected = !(protection & PROT_WRITE);
   if (protection == PROT_NONE ||
      (is_protected && SYSTEM_CALL(mprotect, page, page_size, protection | PROT_WRITE) != 0))
      return False;
   __atomic_store_n(place, value, __ATOMIC_RELAXED);
   if (is_protected)
      SYSTEM_CALL(mprotect, page, page_size, protection);
   return True;
}
