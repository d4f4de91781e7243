// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the interior pointers that well-known layouts keep. The conditions are memcheck's.

#include "analysis/heuristics.h"

#include "analysis/scanning.h"

#include "pub_tool_aspacemgr.h"

enum { WORD = sizeof(Addr), VTABLE_SLOTS_TO_CHECK = 21, VTABLE_FUNCTIONS_NEEDED = 2 };

static Bool read_word(Addr address, UWord* value)
{
   if (!scan_can_read(address))
      return False;
   *value = *(const UWord*)address;
   return True;
}

// The old libstdc++ string: length, capacity and a reference count come before the text.
static Bool is_std_string(const Block* block, SizeT offset)
{
   UWord length;
   UWord capacity;
   return offset == 3 * (SizeT)WORD && read_word(block->start, &length) &&
      read_word(block->start + WORD, &capacity) && capacity == block->size - offset - 1 && length <= capacity;
}

// A 64-bit length before the data, as SQLite has.
static Bool is_length_64(const Block* block, SizeT offset)
{
   return offset == sizeof(ULong) && scan_can_read(block->start) &&
      scan_can_read(block->start + offset - WORD) && *(const ULong*)block->start == block->size - offset;
}

// new T[n] keeps n before the elements if they have a destructor.
static Bool is_new_array(const Block* block, SizeT offset)
{
   UWord count;
   return offset == WORD && read_word(block->start, &count) && count > 0 && (block->size - WORD) % count == 0;
}

Bool looks_like_vtable(Addr value)
{
   const NSegment* segment =
      value % WORD == 0 && value >= VKI_PAGE_SIZE ? VG_(am_find_nsegment)(value) : NULL;
   if (!segment || segment->kind != SkFileC || !segment->hasR)
      return False;
   UInt n_functions = 0;
   for (Addr slot = value; slot < value + VTABLE_SLOTS_TO_CHECK * (SizeT)WORD && slot + WORD <= segment->end;
        slot += WORD) {
      Addr function;
      if (!read_word(slot, &function))
         return False;
      if (!function)
         continue;
      // Code from that mapping must have run.
      const NSegment* code = VG_(am_find_nsegment)(function);
      if (!code || code->kind != SkFileC || !code->hasT)
         return False;
      if (++n_functions == VTABLE_FUNCTIONS_NEEDED)
         return True;
   }
   return False;
}

// A pointer to the second base class of an object.
static Bool is_multiple_inheritance(const Block* block, SizeT offset)
{
   UWord inner;
   UWord first;
   return read_word(block->start + offset, &inner) && inner % WORD == 0 && !regions_run_at(inner) &&
      read_word(block->start, &first) && looks_like_vtable(first) && looks_like_vtable(inner);
}

static const struct {
   const HChar* name;
   Bool (*explains)(const Block* block, SizeT offset);
} heuristic_table[N_HEURISTICS] = {
   [HEURISTIC_STD_STRING] = {"stdstring", is_std_string},
   [HEURISTIC_LENGTH_64] = {"length64", is_length_64},
   [HEURISTIC_NEW_ARRAY] = {"newarray", is_new_array},
   [HEURISTIC_MULTIPLE_INHERITANCE] = {"multipleinheritance", is_multiple_inheritance},
};

Heuristic heuristic_for(const Block* block, Addr pointer, UInt heuristics)
{
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++)
      if (SET_HAS(heuristics, heuristic) &&
         heuristic_table[heuristic].explains(block, pointer - block->start))
         return heuristic;
   return HEURISTIC_NONE;
}

const HChar* heuristic_name(Heuristic heuristic)
{
   return heuristic_table[heuristic].name;
}
