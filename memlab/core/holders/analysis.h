// SPDX-License-Identifier: GPL-2.0-or-later
// Works out who holds the blocks of a leak search. The process must not have run since.

#pragma once

#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// `records` are the search's. If they are NULL, only the tree is made. `owners` may be NULL if the search
// found no blocks.
Holders holders_analyse(
   const LeakSearch* search, const LossRecords* records, const Owners* owners, Origins* origins);

void holders_free(Holders* holders);
