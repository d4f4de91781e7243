// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the interior pointers that well-known layouts keep. The first four conditions are memcheck's.

#include "core/leaks/heuristics.h"

#include "core/leaks/control_bytes.h"
#include "core/leaks/links.h"
#include "scanning/scanning.h"

#include "pub_tool_aspacemgr.h"

enum { WORD = sizeof(Addr), VTABLE_SLOTS_TO_CHECK = 21, VTABLE_FUNCTIONS_NEEDED = 2 };

// The old libstdc++ string: length, capacity and a reference count come before the text.
static Bool is_std_string(const Reference* reference)
{
   const Block* block = reference->block;
   UWord length;
   UWord capacity;
   return reference->offset == 3 * (SizeT)WORD && scan_read_word(block->start, &length) &&
      scan_read_word(block->start + WORD, &capacity) && capacity == block->size - reference->offset - 1 &&
      length <= capacity;
}

// A 64-bit length before the data, as SQLite has.
static Bool is_length_64(const Reference* reference)
{
   const Block* block = reference->block;
   return reference->offset == sizeof(ULong) && scan_can_read(block->start) &&
      scan_can_read(block->start + reference->offset - WORD) &&
      *(const ULong*)block->start == block->size - reference->offset;
}

// new T[n] keeps n before the elements if they have a destructor.
static Bool is_new_array(const Reference* reference)
{
   const Block* block = reference->block;
   UWord count;
   return reference->offset == WORD && scan_read_word(block->start, &count) && count > 0 &&
      (block->size - WORD) % count == 0;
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
      if (!scan_read_word(slot, &function))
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
static Bool is_multiple_inheritance(const Reference* reference)
{
   const Block* block = reference->block;
   UWord inner;
   UWord first;
   return scan_read_word(block->start + reference->offset, &inner) && inner % WORD == 0 &&
      !regions_run_at(inner) && scan_read_word(block->start, &first) && looks_like_vtable(first) &&
      looks_like_vtable(inner);
}

// glibc's table of a thread's variables has pairs of words, and is known by its second pair. The first has
// the number of pairs after that one, which includes a surplus.
static Bool is_table_of_tls(const Reference* reference)
{
   enum { PAIR = 2 * WORD, SURPLUS = 14 };
   const Block* block = reference->block;
   UWord count;
   return reference->offset == PAIR && block->size % PAIR == 0 && scan_read_word(block->start, &count) &&
      count >= SURPLUS && count == block->size / PAIR - 2;
}

// Alignment leaves three or four low bits free. An even offset from 8 on is more likely a member's.
static Bool is_tagged(const Reference* reference)
{
   return reference->offset < 8 || (reference->offset < 16 && reference->offset % 2 == 1);
}

static const struct {
   const HChar* name;
   Bool (*explains)(const Reference* reference); // NULL for the rules that add roots
} heuristic_table[N_HEURISTICS] = {
   [HEURISTIC_STD_STRING] = {"stdstring", is_std_string},
   [HEURISTIC_LENGTH_64] = {"length64", is_length_64},
   [HEURISTIC_NEW_ARRAY] = {"newarray", is_new_array},
   [HEURISTIC_MULTIPLE_INHERITANCE] = {"multipleinheritance", is_multiple_inheritance},
   [HEURISTIC_TLS] = {"tls", is_table_of_tls},
   [HEURISTIC_CONTROL_BYTES] = {"controlbytes", control_bytes_explain},
   [HEURISTIC_TAGGED] = {"tagged", is_tagged},
   [HEURISTIC_INTRUSIVE] = {"intrusive", links_explain},
   [HEURISTIC_KERNEL] = {"kernel"},
   [HEURISTIC_FORKED] = {"forked"},
};

Heuristic heuristic_for(const Block* block, UWord pointer, Addr source, UInt heuristics)
{
   Reference reference = {block, (pointer & SCAN_ADDRESS_BITS) - block->start, source};
   if (reference.offset == 0)
      return SET_HAS(heuristics, HEURISTIC_TAGGED) ? HEURISTIC_TAGGED : HEURISTIC_NONE;
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++)
      if (SET_HAS(heuristics, heuristic) && heuristic_table[heuristic].explains &&
         heuristic_table[heuristic].explains(&reference))
         return heuristic;
   return HEURISTIC_NONE;
}

const HChar* heuristic_name(Heuristic heuristic)
{
   return heuristic_table[heuristic].name;
}
