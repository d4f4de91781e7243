// SPDX-License-Identifier: GPL-2.0-or-later
// Reads .eh_frame_hdr where the program has it mapped. Stripping an object leaves that section in place.

#include "callgraph/unwind_index.h"

#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_vki.h"

#include <elf.h>

#if VG_WORDSIZE == 8
typedef Elf64_Ehdr FileHeader;
typedef Elf64_Phdr ProgramHeader;
#else
typedef Elf32_Ehdr FileHeader;
typedef Elf32_Phdr ProgramHeader;
#endif

typedef struct {
   UChar encodings[4];
   Int tables;
   UInt count;
} IndexHeader;

typedef struct {
   UInt length;
   UInt common_part;
   Int start; // relative to this field
   UInt size;
} Description;

// What every linker writes: version 1, then 4-byte fields.
static const UChar usual_encodings[4] = {1, 0x1B, 0x03, 0x3B};

static const FileHeader* find_file_header(const DebugInfo* object)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   if (!code)
      return NULL;
   // A relocatable object has its header at its load bias. In any other, the header lies right before the
   // code, or one page further down.
   Addr gapless = code->start - (Addr)code->offset;
   const Addr guesses[] = {VG_(DebugInfo_get_text_bias)(object), gapless, gapless - VKI_PAGE_SIZE};
   for (UInt i = 0; i < COUNT_OF(guesses); i++) {
      const NSegment* first = VG_(am_find_nsegment)(guesses[i]);
      if (first && first->kind == SkFileC && first->ino == code->ino && first->hasR &&
         first->start == guesses[i] && first->offset == 0)
         return (const FileHeader*)first->start;
   }
   return NULL;
}

static UnwindIndex read_index(Addr base)
{
   const IndexHeader* header = (const IndexHeader*)base;
   if (!system_is_readable(base, sizeof *header) ||
      VG_(memcmp)(header->encodings, usual_encodings, sizeof usual_encodings) != 0 ||
         !system_is_readable(base + sizeof *header, header->count * sizeof(UnwindIndexRow)))
      return (UnwindIndex){0};
   return (UnwindIndex){base, (const UnwindIndexRow*)(header + 1), header->count};
}

UnwindIndex unwind_index_of(const DebugInfo* object)
{
   const FileHeader* file = find_file_header(object);
   const ProgramHeader* headers = file ? (const ProgramHeader*)((Addr)file + (Addr)file->e_phoff) : NULL;
   if (!file || !system_is_readable((Addr)headers, file->e_phnum * sizeof *headers))
      return (UnwindIndex){0};
   for (UInt i = 0; i < file->e_phnum; i++)
      if (headers[i].p_type == PT_GNU_EH_FRAME)
         return read_index((Addr)headers[i].p_vaddr + VG_(DebugInfo_get_text_bias)(object));
   return (UnwindIndex){0};
}

Bool unwind_index_find(const UnwindIndex* index, Addr address, Range* function)
{
   if (index->count == 0 || !system_is_readable((Addr)index->rows, index->count * sizeof *index->rows))
      return False;
   UInt low = 0;
   for (UInt high = index->count; high - low > 1;) {
      UInt middle = low + (high - low) / 2;
      if (index->base + index->rows[middle].function <= address)
         low = middle;
      else
         high = middle;
   }
   Addr start = index->base + index->rows[low].function;
   const Description* description = (const Description*)(index->base + index->rows[low].description);
   if (!system_is_readable((Addr)description, sizeof *description) ||
      (Addr)&description->start + description->start != start)
      return False;
   *function = (Range){start, start + description->size};
   return address - start < description->size;
}
