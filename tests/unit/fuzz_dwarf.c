// SPDX-License-Identifier: GPL-2.0-or-later
// An input is an ELF file, in which the declaration of each of its variables is looked up.
// sources: valgrind/holders/declarations.c valgrind/holders/dwarf.c valgrind/symbols/elf_file.c
// sources: core/holders/labels.c core/support/names.c core/support/vector.c core/support/word_map.c
// sources: core/holders/root_names.c core/support/text.c valgrind/platform/names.c

#include "core/holders/root_names.h"
#include "fuzzing.h"
#include "holders/declarations.h"
#include "symbols/elf_file.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"

#include <string.h>

enum { MOST_VARIABLES = 8 };

// The one file that can be opened, and the one object, which was loaded from it.
static const uint8_t* contents;
static SizeT length;
static ULong position;
static const DebugInfo* const object = (const DebugInfo*)&contents;

Addr VG_(DebugInfo_get_text_avma)(const DebugInfo* info)
{
   return 0;
}

PtrdiffT VG_(DebugInfo_get_text_bias)(const DebugInfo* info)
{
   return 0;
}

const HChar* VG_(DebugInfo_get_filename)(const DebugInfo* info)
{
   return "input";
}

const NSegment* VG_(am_find_nsegment)(Addr address)
{
   static const NSegment code = {.kind = SkFileC};
   return &code;
}

Int VG_(fd_open)(const HChar* path, Int flags, Int mode)
{
   return 0;
}

void VG_(close)(Int fd)
{
}

Int VG_(fstat)(Int fd, struct vg_stat* status)
{
   *status = (struct vg_stat){.size = length};
   return 0;
}

Off64T VG_(lseek)(Int fd, Off64T offset, Int whence)
{
   position = offset;
   return offset;
}

Int VG_(read)(Int fd, void* buffer, Int capacity)
{
   if (position >= length)
      return 0;
   SizeT count = MIN_OF((SizeT)capacity, length - position);
   memcpy(buffer, contents + position, count);
   return count;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, SizeT size)
{
   contents = data;
   length = size;
   ElfFile file;
   if (!elf_open(&file, object))
      return 0;
   ELF_TYPE(Phdr) segment;
   elf_segment(&file, PT_TLS, &segment);
   Extent names;
   ElfSymbols symbols = elf_symbols(&file, STT_OBJECT, &names);
   symbols.count = MIN_OF(symbols.count, MOST_VARIABLES);

   // A symbol is compared by address, and a new one makes an earlier input's declaration stale.
   static HChar markers[1 << 20];
   static SizeT n_inputs;
   const HChar* marker = &markers[n_inputs++ % sizeof markers];
   vector_for_each (symbol, &symbols) {
      elf_read_text(&file, names, symbol->st_name);
      if (symbol->st_value)
         declarations_want(
            &(RootName){HOLDER_GLOBAL, .address = symbol->st_value, .symbol = marker, .object = object});
   }
   declarations_look_up();

   Bool found = False;
   vector_for_each (symbol, &symbols) {
      const Declaration* declaration = declarations_get(symbol->st_value, marker);
      found |= declaration && declaration->file && declaration_member(declaration, sizeof(Addr));
   }
   fuzz_count(found);
   vector_free(&symbols);
   return 0;
}
