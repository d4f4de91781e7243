// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the tree of holders from near the heap's peak.

#pragma once

#include "core/holders/result.h"

// These search if the heap has outgrown the kept tree, so call them only where a search is safe.
void peak_consider_growth(void);
void peak_consider_before_fall(void);

// In a forked child.
void peak_restart(ThreadId tid);

// Puts the kept tree in place of this one, if the kept one is bigger.
void peak_swap_in(HolderTree* tree);
