// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when a checkpoint is due: by time, by growth, or at the heap's limit.

#pragma once

#include "checkpoints/taking.h"
#include "common/checkpoints/settings.h"

// When the next timed checkpoint is due, on the clock of core/accounts/clock.h; or NEVER_MS.
ULong triggers_due_ms(void);

// Whether a search now would miss pointers, as the program's own realloc is moving a block.
Bool triggers_must_wait(void);

// Between blocks.
void triggers_poll(ThreadId tid);

// Takes a checkpoint, from which growth then counts.
Checkpoint triggers_fire(ThreadId tid, const HChar* trigger, const HChar* label);

// The same, with a line in the log. Gives its number, or 0.
UInt triggers_fire_and_log(ThreadId tid, const HChar* trigger, const HChar* label);

// In a forked child, whose time and growth count from now.
void triggers_restart(void);
