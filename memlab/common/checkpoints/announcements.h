// SPDX-License-Identifier: GPL-2.0-or-later
// What the log says about checkpoints, the heap's limit and exec.

#pragma once

#include "core/accounts/sites.h"

typedef struct {
   HChar* path; // to be freed with host_free. NULL if nothing was written, and the log says why
   UInt number;
   Amount live;
   ULong paused_ms;
} Checkpoint;

void announce_checkpoint(const Checkpoint* taken, const HChar* trigger);
void announce_heap_limit(ULong live_bytes, ULong limit);
void announce_exec(Bool is_followed);
