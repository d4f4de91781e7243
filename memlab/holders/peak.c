// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the tree of holders from near the heap's peak.
//
// A search needs a tenth more live bytes than the last, and is repeated at most once. So there are at most 50
// while the heap grows tenfold.

#include "holders/peak.h"

#include "heap/heap.h"
#include "holders/analysis.h"

enum { GROWTH_PARTS = 10, TRANSIT_PARTS = 50 };

static Holders kept;
static ULong next_search_above;
static Bool is_provisional;
static ULong provisional_bytes;

static void search(void)
{
   ULong live = main_heap.now.live.bytes;
   next_search_above = live + live / GROWTH_PARTS;
   holders_free(&kept);
   leak_search_run(options.heuristics);
   kept = holders_analyse(NULL);
   kept.tree.is_near_peak = True;
   is_provisional = False;
}

// A new block is in a register or a frame until the program has put it in its place.
static Bool is_much_in_transit(const HolderTree* tree)
{
   ULong bytes = 0;
   vector_for_each (node, &tree->nodes)
      if (node->kind == HOLDER_STACK || node->kind == HOLDER_REGISTERS)
         bytes += node->retained.bytes;
   return bytes > tree->total.bytes / TRANSIT_PARTS;
}

void peak_consider_growth(void)
{
   if (main_heap.now.live.bytes > next_search_above) {
      search();
      is_provisional = is_much_in_transit(&kept.tree);
      provisional_bytes = main_heap.now.live.bytes;
   }
}

void peak_consider_before_fall(void)
{
   ULong live = main_heap.now.live.bytes;
   if (live > next_search_above || (is_provisional && live >= provisional_bytes))
      search();
}

void peak_swap_in(HolderTree* tree)
{
   if (kept.tree.total.bytes <= tree->total.bytes)
      return;
   HolderTree smaller = *tree;
   *tree = kept.tree;
   kept.tree = smaller;
}
