// SPDX-License-Identifier: GPL-2.0-or-later
// The options about checkpoints, and those that memlab gives to itself.

#pragma once

#include "common/options/option_table.h"

enum { KEEP_ALL_CHECKPOINTS = 0 };

// 0 turns each of the triggers off.
typedef struct {
   ULong interval_ms;
   ULong growth;
   ULong limit;
   Bool has_changed; // set after a change of a size, which may come while the program runs
   UInt max_files;   // how many to keep, the first among them
   Bool profiles_at_start;
   ULong unfinished_after_ms; // 0: never
} CheckpointSettings;

extern CheckpointSettings checkpoint_settings;
extern const Option checkpoint_options[];

// The live bytes above which the next checkpoint is due, given those at the last one; or ~0.
ULong checkpoint_growth_mark(ULong bytes_at_last);
