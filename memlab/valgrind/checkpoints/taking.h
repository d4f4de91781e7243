// SPDX-License-Identifier: GPL-2.0-or-later
// Takes a checkpoint: searches the heap and writes a whole profile, while the program waits.
// Call these only between blocks, and never from a hook.

#pragma once

#include "capture/process.h"
#include "common/checkpoints/announcements.h"
#include "common/files/out_file.h"

// The next of the series. `label` may be NULL.
Checkpoint checkpoint_take(ThreadId tid, const HChar* trigger, const HChar* label);

// One that is outside the series. It closes the file, which may be NULL.
Checkpoint checkpoint_take_aside(ThreadId tid, OutFile* file, Bool searches);

// Only the profile. It has a leak search if that is asked for here, and wanted.
void checkpoint_write(ThreadId tid, OutFile* file, Ending ending, Bool searches);
Bool checkpoint_verdicts_are_wanted(void);

// Writes the last of the series and the exit report, and ends the process.
__attribute__((noreturn)) void checkpoint_end_at_limit(ULong live_bytes, ULong limit);
