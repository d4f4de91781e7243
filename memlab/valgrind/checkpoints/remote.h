// SPDX-License-Identifier: GPL-2.0-or-later
// Answers `memlab checkpoint` and `memlab top` on a socket. docs/design.md has the protocol.

#pragma once

#include "platform/host.h"

// At the start, and again in a forked child.
void remote_listen(void);

// In a forked child, whose socket is still its parent's.
void remote_stop_listening(void);

// Readable when a caller waits. Negative if nobody can call.
Int remote_descriptor(void);

// Between blocks. It answers at most one caller.
void remote_poll(ThreadId tid);
