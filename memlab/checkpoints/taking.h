// SPDX-License-Identifier: GPL-2.0-or-later
// Takes a checkpoint: searches the heap and writes a whole profile, while the program waits.
// Call these only between blocks, and never from a hook.

#pragma once

#include "heap/sites.h"

typedef struct {
   HChar* path; // to be freed with VG_(free). NULL if nothing was written, and the log says why
   UInt number;
   Amount live;
   ULong paused_ms;
} Checkpoint;

// The next of the series. `label` may be NULL.
Checkpoint checkpoint_take(ThreadId tid, const HChar* trigger, const HChar* label);

// One that is outside the series.
Checkpoint checkpoint_take_aside(ThreadId tid, const HChar* path, Bool searches);

// Writes the last of the series and the exit report, and ends the process.
__attribute__((noreturn)) void checkpoint_end_at_limit(ULong live_bytes, ULong limit);
