// SPDX-License-Identifier: GPL-2.0-or-later
// Gives every live block its verdict, by memcheck's rules and a few more.

#pragma once

#include "scanning/block_index.h"

typedef struct {
   Amount by_kind[N_LEAK_KINDS];
   ULong led_bytes; // the indirectly lost bytes that its definitely lost blocks lead
} SiteVerdicts;

typedef struct {
   UInt number;       // counts the searches
   UInt heuristics;   // the set that was used
   Addr address_bits; // of a word. The rest is a tag
   ULong n_blocks;
   UChar* marks;          // by block id
   BlockId* claimed_by;   // by block id: the lost block through which an indirectly lost one was found
   SiteVerdicts* by_site; // by site id
   UInt n_sites;
   Amount by_heuristic[N_HEURISTICS];
   BlockId n_ids;
   ULong n_frees; // in all heaps at the time
} LeakSearch;

// The latest search. It lasts until the next.
extern LeakSearch leak_search;

void leak_search_run(UInt heuristics);

// The block that the word points at or into, as that search saw it. `site` is left unset.
ALWAYS_INLINE Bool leak_search_find(UWord word, Block* block)
{
   return block_index_find(word & leak_search.address_bits, block);
}

// Whether its blocks are all still there, under the same ids.
Bool leak_search_is_current(void);

enum { MARK_KIND_BITS = 7, MARK_HEURISTIC_SHIFT = 3 };

// False for a block that was allocated after the search.
static inline Bool leak_search_has(BlockId id)
{
   return leak_search.marks[id] != 0;
}

static inline LeakKind leak_search_kind(BlockId id)
{
   return (LeakKind)((leak_search.marks[id] & MARK_KIND_BITS) - 1);
}

static inline Heuristic leak_search_heuristic(BlockId id)
{
   return (Heuristic)(leak_search.marks[id] >> MARK_HEURISTIC_SHIFT);
}
