// SPDX-License-Identifier: GPL-2.0-or-later
// The address space of memlab's allocator: runs of granules, and the map from an address to its run.

#pragma once

#include "platform/range_map.h"

enum { GRANULE_SHIFT = 14, GRANULE = 1 << GRANULE_SHIFT };

typedef enum { RUN_FREE, RUN_SLAB, RUN_LARGE } RunKind;

// The start of every record in the map. Records live in the tool's memory, out of the program's reach.
typedef struct Run {
   Addr start;
   SizeT length;
   RunKind kind;
   Bool is_zero;    // nothing was written here since the kernel gave the pages
   Bool is_dense;   // in a region for slabs of small blocks
   Bool is_mapping; // too big to share a region
   struct Run *previous, *next;
} Run;

enum {
   RUN_LEAF_BITS = 32 - GRANULE_SHIFT,
   RUN_N_LEAVES = sizeof(Addr) == 4 ? 1 : 1 << 16,
};
extern Run** regions_leaves[RUN_N_LEAVES];

// The run in use that holds the address; or a free run, at its first and last granule; or NULL.
ALWAYS_INLINE Run* regions_run_at(Addr address)
{
   ULong leaf = (ULong)address >> 32;
   if (leaf >= RUN_N_LEAVES || !regions_leaves[leaf])
      return NULL;
   return regions_leaves[leaf][(UInt)address >> GRANULE_SHIFT];
}

// Finds `length` bytes, a multiple of GRANULE, for `run` and enters it in the map.
// A dense run is one whose pages will all be used.
Bool regions_take(Run* run, RunKind kind, SizeT length, Bool is_dense);
void regions_give_back(Run* run);

// Gives the pages of all free runs back to the kernel. False if it had them already.
Bool regions_trim(void);

// Whether so many bytes, in whole pages, could be mapped now.
Bool regions_has_room_for(SizeT length);

// All the memory that the allocator has mapped.
const RangeMap* regions_all(void);

// The first run in use at or above the address.
Run* regions_next_run(Addr address);

static inline void run_list_push(Run** list, Run* run)
{
   run->previous = NULL;
   run->next = *list;
   if (*list)
      (*list)->previous = run;
   *list = run;
}

static inline void run_list_remove(Run** list, Run* run)
{
   *(run->previous ? &run->previous->next : list) = run->next;
   if (run->next)
      run->next->previous = run->previous;
}
