// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when to refresh the unfinished profile, which SIGKILL leaves under the profile's own name.
// Times are on the host's clock.

#pragma once

#include "core/base.h"

typedef enum { REFRESH_NONE, REFRESH_QUICK, REFRESH_SEARCHED, N_REFRESHES } Refresh;

// The process as it is now.
typedef struct {
   ULong n_sites, n_blocks;
   ULong n_hashed_blocks; // those that have to be sorted first
   ULong resident_kib;
   ULong activity; // any count that changes when the program has run
   Bool wants_verdicts, may_search;
} Workload;

// When to look next, or ~0.
ULong unfinished_due_ms(void);

// Call these in turn once that time has come. Between them, the host writes what was chosen.
Refresh unfinished_choose(const Workload* workload, ULong now_ms);
void unfinished_note(Refresh refresh, Bool is_written, ULong took_ms, ULong now_ms);

void unfinished_remove(void);

// In a forked child.
void unfinished_restart(ULong now_ms);
