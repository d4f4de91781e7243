// SPDX-License-Identifier: GPL-2.0-or-later
// Gives every live block its verdict, and adds the verdicts up by site.

#pragma once

#include "core/leaks/marker.h"

typedef struct {
   Amount by_kind[N_LEAK_KINDS];
   ULong led_bytes; // the indirectly lost bytes that its definitely lost blocks lead
} SiteVerdicts;

// The results of the latest search. A zeroed one has had none.
typedef struct {
   const View* view;
   UInt number;       // counts the searches
   UInt heuristics;   // the set that was used
   Addr address_bits; // of a word. The rest is a tag
   BlockId n_ids;
   ULong n_blocks;
   UChar* marks;          // by block id
   BlockId* claimed_by;   // by block id: the lost block through which an indirectly lost one was found
   SiteVerdicts* by_site; // by site id
   UInt n_sites;
   Amount by_heuristic[N_HEURISTICS];
} LeakSearch;

// Judges the view's blocks, in place of the earlier results. The view must last as long as these are used.
void leak_search_run(LeakSearch* search, const View* view, UInt heuristics);

// Adds the verdicts up again after the host has given the blocks other sites. Afterwards `claimed_by` leads
// straight to the leaders.
void leak_search_recount(LeakSearch* search);

// After either, judges the blocks of another heap and adds its sites to `by_site`. Each table is marked
// afresh, so that following a pool never changes a verdict about malloc's blocks.
void leak_search_add_table(LeakSearch* search, const BlockTable* table);

void leak_search_free(LeakSearch* search);

// False for an id that had no block at the time of the search.
static inline Bool leak_search_has(const LeakSearch* search, BlockId id)
{
   return search->marks[id] != 0;
}

static inline LeakKind leak_search_kind(const LeakSearch* search, BlockId id)
{
   return mark_kind(search->marks[id]);
}

static inline Heuristic leak_search_heuristic(const LeakSearch* search, BlockId id)
{
   return (Heuristic)(search->marks[id] >> MARK_HEURISTIC_SHIFT);
}

// The block that the word points at or into, as the search saw it. Only `id`, `start` and `size` are set.
ALWAYS_INLINE Bool leak_search_find(const LeakSearch* search, UWord word, Block* block)
{
   Addr address = word & search->address_bits;
   return view_find(search->view, address, block) ||
      (UNLIKELY(search->by_heuristic[HEURISTIC_END_POINTER].blocks > 0) &&
         view_find(search->view, address - 1, block) &&
         leak_search_heuristic(search, block->id) == HEURISTIC_END_POINTER);
}
