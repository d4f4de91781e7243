// SPDX-License-Identifier: GPL-2.0-or-later
// Divides the run into periods, and tells which ages are stale.
//
// Without --stale-after, each checkpoint ends a period. With it, a period lasts a twelfth of that time.

#pragma once

#include "core/accounts/use.h"

// 0 stands for no --stale-after.
void periods_start(ULong stale_after_ms);

// Call the first before the program or the kernel may touch memory, and the second when the program may wait.
void periods_note_activity(void);
void periods_note_waiting(void);

// Call it once the checkpoint has its figures.
void periods_note_checkpoint(void);

// Gives the present window, and the age from which on bytes were last touched before it.
Window periods_window(UInt* stale_age);
