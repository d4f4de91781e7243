// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the tree of holders from near the heap's peak.
// A new search waits until a tenth more bytes are live than at the last, and each is repeated at most once.
// So there are at most 50 searches while the heap grows tenfold.

#include "core/holders/peak.h"

#include "core/holders/analysis.h"

enum { GROWTH_PARTS = 10, TRANSIT_PARTS = 50 };

// A new block is in a register or a frame until the program has put it in its place.
static Bool is_much_in_transit(const HolderTree* tree)
{
   ULong bytes = 0;
   vector_for_each (node, &tree->nodes)
      if (node->kind == HOLDER_STACK || node->kind == HOLDER_REGISTERS)
         bytes += node->retained.bytes;
   return bytes > tree->total.bytes / TRANSIT_PARTS;
}

Bool peak_wants_search(const PeakHolders* peak, PeakMoment moment, ULong live_bytes)
{
   return live_bytes > peak->searched_bytes + peak->searched_bytes / GROWTH_PARTS ||
      (moment == PEAK_BEFORE_FALL && peak->is_provisional && live_bytes >= peak->searched_bytes);
}

void peak_keep(PeakHolders* peak, PeakMoment moment, ULong live_bytes, Holders holders)
{
   holders_free(&peak->kept);
   holders.tree.is_near_peak = True;
   *peak =
      (PeakHolders){holders, live_bytes, moment == PEAK_WHILE_GROWING && is_much_in_transit(&holders.tree)};
}

// Most children exec at once, so the new search waits until the heap is about to shrink.
void peak_restart(PeakHolders* peak, ULong live_bytes)
{
   if (peak->searched_bytes <= live_bytes)
      return;
   holders_free(&peak->kept);
   *peak = (PeakHolders){.searched_bytes = live_bytes, .is_provisional = True};
}

void peak_swap_in(PeakHolders* peak, HolderTree* tree)
{
   if (peak->kept.tree.total.bytes <= tree->total.bytes)
      return;
   HolderTree smaller = *tree;
   *tree = peak->kept.tree;
   peak->kept.tree = smaller;
}
