// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a site's addresses into the frames that each report shows. All lists have the innermost frame first.

#pragma once

#include "core/accounts/sites.h"
#include "core/stacks/frames.h"

// Appends the frames of these addresses, without the start-up code below main.
void stack_append(Symbols* symbols, FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips);

// Sets `frames` to the stack that the heap profile shows: without its --alloc-fn frames, and within --depth.
// True if outer frames are missing.
Bool stack_for_profile(Symbols* symbols, const Site* site, FrameIds* frames);

// The same for the massif and xtree files, by massif's rule for --alloc-fn. A cut stack ends with the mark.
void stack_for_massif(Symbols* symbols, const Site* site, UInt max_depth, FrameIds* frames);

// A frame with no address. It stands for the missing outer frames, in formats that have no field for them.
FrameId stack_cut_mark(Symbols* symbols);

// Writes the addresses that a loss record shows, as memcheck would have recorded them: the allocator's own
// first, and at most --num-callers and `max_count` in all. Gives their number.
UInt stack_record_ips(const Symbols* symbols, const Site* site, Addr* ips, UInt max_count);

// Whether --num-callers leaves outer frames out of a loss record.
Bool stack_record_is_cut(Symbols* symbols, const Site* site);

// Whether an --ignore-fn names the function that allocated.
Bool stack_is_ignored(Symbols* symbols, const Site* site);
