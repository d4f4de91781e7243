// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the tree of holders from near the heap's peak.
//
// A search needs a tenth more live bytes than the last, and is repeated at most once. So there are at most 50
// while the heap grows tenfold.

#include "core/holders/peak.h"

#include "core/accounts/heap.h"
#include "core/holders/analysis.h"

enum { GROWTH_PARTS = 10, TRANSIT_PARTS = 50 };

static Holders kept;
static ULong searched_bytes; // that were live at the last search
static Bool is_provisional;

static Bool has_outgrown_search(void)
{
   return main_heap.now.live.bytes > searched_bytes + searched_bytes / GROWTH_PARTS;
}

static void search(void)
{
   searched_bytes = main_heap.now.live.bytes;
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
   if (has_outgrown_search()) {
      search();
      is_provisional = is_much_in_transit(&kept.tree);
   }
}

void peak_consider_before_fall(void)
{
   if (has_outgrown_search() || (is_provisional && main_heap.now.live.bytes >= searched_bytes))
      search();
}

// The child's peak starts from what it inherits. A search can wait until that falls, as most children exec.
void peak_restart(ThreadId tid)
{
   if (searched_bytes <= main_heap.now.live.bytes)
      return;
   holders_free(&kept);
   kept = (Holders){0};
   searched_bytes = main_heap.now.live.bytes;
   is_provisional = True;
}

void peak_swap_in(HolderTree* tree)
{
   if (kept.tree.total.bytes <= tree->total.bytes)
      return;
   HolderTree smaller = *tree;
   *tree = kept.tree;
   kept.tree = smaller;
}
