// SPDX-License-Identifier: GPL-2.0-or-later
// Reads ELF headers, dynamic symbols and the loader's list from an image.

#include "image/walkers/objects.h"

#include <link.h>

enum { MAX_SEGMENTS = 64, MAX_TAGS = 1024, MAX_SYMBOLS = 1 << 22, MAX_TLS = 1 << 26, NAME_BYTES = 48 };

static UWord dynamic_value(const Image* image, const LoadedObject* object, Long tag)
{
   ElfW(Dyn) entry;
   for (SizeT i = 0; object->dynamic && i < MAX_TAGS; i++) {
      if (!image_read(image, object->dynamic + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
         break;
      if (entry.d_tag == tag)
         return entry.d_un.d_ptr;
   }
   return 0;
}

// glibc's loader adds the bias to these entries, and musl's does not.
static Addr dynamic_address(const Image* image, const LoadedObject* object, Long tag)
{
   Addr address = dynamic_value(image, object, tag);
   return address && address < object->bias ? address + object->bias : address;
}

static UInt number_at(const Image* image, Addr address)
{
   UInt number;
   return image_read(image, address, &number, sizeof number) ? number : 0;
}

// Only a hash table tells how many symbols there are. In GNU's, the last one ends the highest bucket's chain.
static UInt count_symbols(const Image* image, const LoadedObject* object)
{
   Addr table = dynamic_address(image, object, DT_HASH);
   if (table)
      return number_at(image, table + sizeof(UInt));
   struct {
      UInt n_buckets, first_symbol, n_filter_words, shift;
   } header;
   table = dynamic_address(image, object, DT_GNU_HASH);
   if (!image_read(image, table, &header, sizeof header) || header.n_buckets > MAX_SYMBOLS)
      return 0;
   Addr buckets = table + sizeof header + (Addr)header.n_filter_words * WORD;
   UInt last = 0;
   for (SizeT i = 0; i < header.n_buckets; i++) {
      UInt first = number_at(image, buckets + i * sizeof(UInt));
      last = MAX_OF(last, first);
   }
   if (last < header.first_symbol)
      return header.first_symbol;
   Addr chains = buckets + ((Addr)header.n_buckets - header.first_symbol) * sizeof(UInt);
   for (UInt hash;
        last < MAX_SYMBOLS && (hash = number_at(image, chains + last * sizeof(UInt))) && !(hash & 1);)
      last++;
   return last + 1;
}

static void widen(Range* range, Range part)
{
   *range = range->end ? (Range){MIN_OF(range->start, part.start), MAX_OF(range->end, part.end)} : part;
}

static void add_segment(LoadedObject* object, const ElfW(Phdr) * segment)
{
   Range range = {object->bias + segment->p_vaddr, object->bias + segment->p_vaddr + segment->p_memsz};
   if (segment->p_type == PT_DYNAMIC)
      object->dynamic = range.start;
   else if (segment->p_type == PT_TLS)
      object->tls_size = MIN_OF(segment->p_memsz + segment->p_align, MAX_TLS);
   else if (segment->p_type == PT_GNU_RELRO && range_has(object->variables, range.end))
      object->variables.start = range.end;
   if (segment->p_type != PT_LOAD)
      return;
   if (segment->p_flags & PF_X)
      widen(&object->code, range);
   if (segment->p_flags & PF_W)
      widen(&object->variables, range);
   else if (!(segment->p_flags & PF_X) && object->n_constants < MAX_CONSTANT_SEGMENTS)
      object->constants[object->n_constants++] = range;
}

static Bool read_object(
   const Image* image, const Region* region, const ElfW(Ehdr) * header, LoadedObject* object)
{
   Bool has_bias = False;
   for (SizeT i = 0; i < MIN_OF(header->e_phnum, MAX_SEGMENTS); i++) {
      ElfW(Phdr) segment;
      if (!image_read(image, region->start + header->e_phoff + i * sizeof segment, &segment, sizeof segment))
         return False;
      if (segment.p_type == PT_LOAD && !has_bias) {
         object->bias = region->start - (segment.p_vaddr - segment.p_offset);
         has_bias = True;
      }
      if (has_bias)
         add_segment(object, &segment);
   }
   // Some linkers put the constants into the segment of the code.
   if (object->n_constants == 0)
      object->constants[object->n_constants++] = object->code;
   object->variables.start = WORD_ABOVE(object->variables.start);
   object->variables.end = WORD_BELOW(object->variables.end);
   // A file that the program has mapped only to read it has no running code.
   const Region* code = image_region_at(image, object->code.start);
   if (!code || !code->is_executable)
      return False;
   object->symbols = dynamic_address(image, object, DT_SYMTAB);
   object->names = dynamic_address(image, object, DT_STRTAB);
   UInt n_symbols = count_symbols(image, object);
   object->n_symbols = MIN_OF(n_symbols, MAX_SYMBOLS);
   return True;
}

static void rank_objects(const Image* image, LoadedObjects* objects, Addr debugger_entry)
{
   struct r_debug debug;
   struct link_map link;
   if (!image_read(image, debugger_entry, &debug, sizeof debug))
      return;
   Addr next = (Addr)debug.r_map;
   // The list also has the vDSO. The limit ends a damaged list that loops.
   for (UInt rank = 1; rank <= objects->count + 1 && image_read(image, next, &link, sizeof link); rank++) {
      vector_for_each (object, objects)
         if (object->dynamic == (Addr)link.l_ld && !object->rank)
            object->rank = rank;
      next = (Addr)link.l_next;
   }
}

Bool objects_list(const Image* image, LoadedObjects* objects)
{
   Addr debugger_entry = 0;
   vector_for_each (region, &image->regions) {
      ElfW(Ehdr) header;
      if (region->offset != 0 || region->is_shared || is_anonymous(region) ||
         !image_read(image, region->start, &header, sizeof header) ||
         memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
         continue;
      LoadedObject object = {.path = region->path};
      object.is_program = image->executable && text_equals(region->path, image->executable);
      if (header.e_ident[EI_CLASS] != (WORD == 8 ? ELFCLASS64 : ELFCLASS32)) {
         if (object.is_program)
            return False;
      } else if (read_object(image, region, &header, &object)) {
         // The kernel takes the loader for the program if the loader was started as a command.
         Addr entry = dynamic_value(image, &object, DT_DEBUG);
         object.is_program |= entry != 0;
         debugger_entry = entry ? entry : debugger_entry;
         vector_push(objects, object);
      }
   }
   rank_objects(image, objects, debugger_entry);
   return True;
}

static Bool read_symbol(const Image* image, const LoadedObject* object, UInt number, ElfW(Sym) * symbol)
{
   return image_read(image, object->symbols + number * sizeof *symbol, symbol, sizeof *symbol);
}

// A long name is cut.
static void read_name(const Image* image, const LoadedObject* object, const ElfW(Sym) * symbol, HChar* name)
{
   Bool is_read = image_read(image, object->names + symbol->st_name, name, NAME_BYTES - 1);
   name[is_read ? NAME_BYTES - 1 : 0] = 0;
}

Addr object_symbol(const Image* image, const LoadedObject* object, const HChar* name)
{
   ElfW(Sym) symbol;
   for (UInt i = 0; i < object->n_symbols && read_symbol(image, object, i, &symbol); i++) {
      HChar own_name[NAME_BYTES];
      if (symbol.st_shndx == SHN_UNDEF)
         continue;
      read_name(image, object, &symbol, own_name);
      if (text_equals(own_name, name))
         return object->bias + symbol.st_value;
   }
   return 0;
}

Addr object_find_text(const Image* image, const LoadedObject* object, const HChar* start, const HChar* rest)
{
   // It is put together here, so that a program which has the walkers does not seem to have the text.
   HChar text[64];
   SizeT length = text_format(text, sizeof text, "%s%s", start, rest);
   Addr found = 0;
   for (UInt i = 0; i < object->n_constants && !found; i++)
      found = find_bytes(image, object->constants[i], text, length);
   return found;
}

static Bool may_be_of_allocator(const HChar* name)
{
   static const HChar parts[][12] = {"alloc", "mall", "free", "memalign", "morecore", "je_", "_Zn", "_Zd"};
   for (SizeT i = 0; i < COUNT_OF(parts); i++)
      if (strstr(name, parts[i]))
         return True;
   return False;
}

Range object_allocator_code(const Image* image, const LoadedObject* object, Addr function)
{
   Range code = object->code;
   ElfW(Sym) symbol;
   for (UInt i = 0; function && i < object->n_symbols && read_symbol(image, object, i, &symbol); i++) {
      Addr start = object->bias + symbol.st_value;
      HChar name[NAME_BYTES];
      if (symbol.st_shndx == SHN_UNDEF || ELF32_ST_TYPE(symbol.st_info) != STT_FUNC ||
         !range_has(code, start))
         continue;
      read_name(image, object, &symbol, name);
      if (may_be_of_allocator(name))
         continue;
      if (start < function)
         code.start = start + symbol.st_size;
      else
         code.end = start;
   }
   return code;
}
