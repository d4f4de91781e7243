// SPDX-License-Identifier: GPL-2.0-or-later
// Checks that none of the blocks that a stretch of code allocated is lost at its end.

#pragma once

#include "core/accounts/sites.h"
#include "platform/range_map.h"

// Gives the scope's handle, which is never 0. Scopes may nest and overlap.
UWord leak_scope_begin(void);

// Reports the scope's lost blocks as errors, and gives their number. `label` may be NULL.
ULong leak_scope_end(ThreadId tid, UWord scope, const HChar* label);

void leak_scopes_note_move(const Site* site, Range from, Range to);
