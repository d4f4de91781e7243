// SPDX-License-Identifier: GPL-2.0-or-later
// Tells when the program first has memory that is worth a checkpoint.

#include "checkpoints/start_up.h"

#include "heap/accounts.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcproc.h"

enum { AUXILIARY_END = 0, AUXILIARY_ENTRY = 9 };

static Addr entry_point;
static Bool is_loaded;

// The auxiliary vector follows the environment, as long as the program has not run.
static Addr find_entry_point(void)
{
   HChar** variable = VG_(client_envp);
   while (*variable)
      variable++;
   const UWord* pair = (const UWord*)(variable + 1);
   while (pair[0] != AUXILIARY_END && pair[0] != AUXILIARY_ENTRY)
      pair += 2;
   return pair[1];
}

IRSB* start_up_see_block(IRSB* block, Addr start)
{
   static Bool has_looked;
   if (!has_looked)
      entry_point = find_entry_point();
   has_looked = True;
   is_loaded |= start == entry_point;
   return block;
}

const HChar* start_up_executable(void)
{
   const NSegment* segment = VG_(am_find_nsegment)(entry_point);
   const HChar* path = segment ? VG_(am_get_filename)(segment) : NULL;
   return path ? path : "";
}

static Bool has_had_blocks(const Heap* heap)
{
   return heap->sites.count > 0;
}

Bool start_up_is_over(void)
{
   Bool is_over = has_had_blocks(ledger.heap_of_malloc) || has_had_blocks(&ledger.ignored_heap);
   // The dynamic linker has mappings and page faults from its first instruction on.
   vector_for_each (heap, &ledger.heaps)
      is_over |= is_loaded && has_had_blocks(*heap);
   return is_over;
}
