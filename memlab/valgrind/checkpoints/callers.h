// SPDX-License-Identifier: GPL-2.0-or-later
// Answers `memlab checkpoint` and `memlab top`.

#pragma once

#include "platform/host.h"

// At the start, and again in a forked child.
void callers_listen(void);

// In a forked child, whose socket is still its parent's.
void callers_stop_listening(void);

// Readable when a caller waits. Negative if nobody can call.
Int callers_descriptor(void);

// Between blocks. It answers at most one caller.
void callers_poll(ThreadId tid);
