// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when the marks take too much memory, and which regions to pack then.

#pragma once

#include "platform/host.h"

// Call the first whenever a thread is about to run, and the second after marking much memory at once.
// They may pack any region.
void packing_poll(void);
void packing_keep_up(void);

// From now on those two do nothing.
void packing_stop(void);
