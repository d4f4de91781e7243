// SPDX-License-Identifier: GPL-2.0-or-later
// The timelines of the heaps. Whichever thread finds that a point is due sums up all lanes for it.

#pragma once

#include "native/recording/lanes.h"

void history_start(void);
void history_free(History* copy);
void history_forget(void);

// Before a change. It never waits for the lock.
void history_note_time(const Lane* lane, ULong now_us);

// It needs the lock.
void history_copy(History* into);
