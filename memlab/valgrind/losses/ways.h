// SPDX-License-Identifier: GPL-2.0-or-later
// Counts the ways in which the latest search's definitely lost blocks were lost.

#pragma once

#include "core/leaks/loss_records.h"
#include "losses/blame.h"

// Blocks that were lost in one manner, from one holder, on one line.
typedef struct {
   Site* site; // that allocated them
   Blame blame;
   Amount amount;
} Way;

typedef VECTOR(Way) Ways;

// Each list has the most blocks first, and must be freed.
Ways ways_of_site(const Site* site);
Ways ways_of_record(const LossRecords* records, const LossRecord* record);
