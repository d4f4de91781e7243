// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when to look for holders while the heap grows, and keeps the tree from nearest its peak.

#pragma once

#include "core/holders/result.h"

// A zeroed one has seen nothing.
typedef struct {
   Holders kept;
   ULong searched_bytes; // that were live at the last search
   Bool is_provisional;  // the kept tree should be made again before the heap shrinks
} PeakHolders;

typedef enum { PEAK_WHILE_GROWING, PEAK_BEFORE_FALL } PeakMoment;

Bool peak_wants_search(const PeakHolders* peak, PeakMoment moment, ULong live_bytes);

// Takes over the results of that search.
void peak_keep(PeakHolders* peak, PeakMoment moment, ULong live_bytes, Holders holders);

// In a forked child, whose peak starts from what it inherits.
void peak_restart(PeakHolders* peak, ULong live_bytes);

// Puts the kept tree in place of this one, if the kept one is bigger.
void peak_swap_in(PeakHolders* peak, HolderTree* tree);
