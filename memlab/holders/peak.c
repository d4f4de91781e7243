// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the tree of holders from near the heap's peak.
//
// Each search needs a tenth more live bytes than the last. So there are at most 25 while the heap grows
// tenfold, and together they cost about 11 times the last one.

#include "holders/peak.h"

#include "heap/heap.h"
#include "holders/analysis.h"

enum { GROWTH_PARTS = 10 };

static Holders kept;
static ULong next_search_above;

void peak_consider(void)
{
   ULong live = main_heap.now.live.bytes;
   if (LIKELY(live <= next_search_above))
      return;
   next_search_above = live + live / GROWTH_PARTS;
   holders_free(&kept);
   leak_search_run(options.heuristics);
   kept = holders_analyse(NULL);
   kept.tree.is_near_peak = True;
}

void peak_swap_in(HolderTree* tree)
{
   if (kept.tree.total.bytes <= tree->total.bytes)
      return;
   HolderTree smaller = *tree;
   *tree = kept.tree;
   kept.tree = smaller;
}
