// SPDX-License-Identifier: GPL-2.0-or-later
// NAME.live has the recorder's counters while the process runs. It is all that SIGKILL leaves up to date.

#pragma once

#include "core/base.h"

// At the start, before the companion.
void live_file_make(void);

// In a forked child, and after an exec that failed. The companion makes it a moment later.
void live_file_make_later(void);

// For the companion. Gives when to call it again.
ULong live_file_poll(void);

// For a thread that stands aside while there is no companion. It does nothing if the file exists.
void live_file_make_now(void);

// NULL if there is none.
const HChar* live_file_path(void);

// Once the last report is in place.
void live_file_remove(void);
