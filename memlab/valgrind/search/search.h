// SPDX-License-Identifier: GPL-2.0-or-later
// The program as the core sees it, and the latest leak search over it.

#pragma once

#include "core/leaks/loss_records.h"
#include "heap/accounts.h"

// It lasts until the next.
extern LeakSearch leak_search;

// The view holds until the program runs again. What it says of blocks that were live holds until the program
// frees something. `heuristics` says which pointers from outside the program count as roots.
const View* search_open_view(UInt heuristics);

void search_run(UInt heuristics);

// Whether the blocks of the latest search are all still there, under the same ids.
Bool search_is_current(void);

// Takes in the latest search, merging stacks as the options say.
void search_update_records(LossRecords* records);

// False if --keep-stacktraces leaves the stacks out of loss records.
Bool search_keeps_stacks(void);
