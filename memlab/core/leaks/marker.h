// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each block a mark: first those that the roots reach, and then the lost ones, in groups under leaders.

#pragma once

#include "core/leaks/overlay.h"

// A mark is 0 for a block that nothing has reached. Otherwise it is the LeakKind plus 1, with the heuristic
// that made the block reachable in the higher bits.
enum { MARK_KIND_BITS = 7, MARK_HEURISTIC_SHIFT = 3 };

static inline LeakKind mark_kind(UChar mark)
{
   return (LeakKind)((mark & MARK_KIND_BITS) - 1);
}

// An interior pointer that no heuristic has explained so far.
typedef struct {
   BlockId block;
   SizeT offset;
} PossibleLink;

// The user fills in the members up to `led_bytes`, and zeroes the rest. The tables go by block id, and start
// zeroed.
typedef struct {
   const View* view;
   // NULL, or the blocks to judge. The view's own blocks then only pass reachability on.
   const Overlay* overlay;
   UInt heuristics;
   Addr address_bits; // of a word. The rest is a tag
   UChar* marks;
   BlockId* claimed_by; // the lost block through which an indirectly lost one was found
   ULong* led_bytes;    // the indirectly lost bytes that a definitely lost block leads

   VECTOR(BlockId) to_scan;
   VECTOR(PossibleLink) possible_links;
   PairMap link_places; // the offsets at which links of lists were seen, by the block's site and by its size
   BlockId leader, scanned;
} Marker;

// Marks the reachable and the possibly lost blocks.
void marker_start_from_roots(Marker* marker);

// Afterwards, for each block in turn. If it has no mark yet, it becomes definitely lost, and the lost blocks
// that it reaches become indirectly lost. That includes earlier leaders.
void marker_lead_from(Marker* marker, BlockId leader);

// Leaves the user's tables alone.
void marker_finish(Marker* marker);
