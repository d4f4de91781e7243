// SPDX-License-Identifier: GPL-2.0-or-later
// Lists each executable and library that the program loads.

#include "symbols/binaries.h"

#include "core/stacks/binaries.h"
#include "symbols/elf_file.h"
#include "symbols/analyser.h"
#include "platform/names.h"

enum { LONGEST_BUILD_ID = 64 };

static WordMap by_object; // the core reuses the memory of an object that it has not kept
static BinaryIndex known;

static const HChar* read_build_id(const DebugInfo* object)
{
   struct {
      ELF_TYPE(Nhdr) header;
      HChar owner[sizeof "GNU"];
      UChar bytes[LONGEST_BUILD_ID];
   } note = {{0}};
   ElfFile file;
   if (elf_open(&file, object)) {
      elf_read(&file, elf_section(&file, ".note.gnu.build-id"), 0, &note, sizeof note);
      elf_close(&file);
   }
   HChar text[2 * LONGEST_BUILD_ID + 1] = "";
   for (UInt i = 0; i < MIN_OF(note.header.n_descsz, LONGEST_BUILD_ID); i++)
      VG_(sprintf)(text + 2 * i, "%02x", note.bytes[i]);
   return name_intern(text);
}

static Bool is_runtime(const DebugInfo* object)
{
   return binary_name_is_of_runtime(VG_(DebugInfo_get_soname)(object)) ||
      VG_(strstr)(VG_(DebugInfo_get_filename)(object), "/vgpreload_") != NULL;
}

void binaries_add(const DebugInfo* object)
{
   Addr code = VG_(DebugInfo_get_text_avma)(object);
   Binary binary = {0,
      name_intern(VG_(DebugInfo_get_filename)(object)), read_build_id(object),
         VG_(DebugInfo_get_text_bias)(object), code,
            code + VG_(DebugInfo_get_text_size)(object), .is_runtime = is_runtime(object)};
   *word_map_slot(&by_object, (UWord)object) =
      (UWord)binaries_enter(&known, &all_symbols, &analyser_connection, binary);
}

const Binary* binary_of(const DebugInfo* object)
{
   return object ? (Binary*)word_map_get(&by_object, (UWord)object) : NULL;
}
