// SPDX-License-Identifier: GPL-2.0-or-later
// Describes where a pointer was when it went, so that it can be given a name later.

#pragma once

#include "losses/frames.h"

typedef struct {
   Manner manner;
   UnwindRegs regs;     // of the frame that did it
   Registers registers; // those that are still that frame's
   Site* stack;
} Cause;

// `slot` still has the pointer.
const Drop* drops_find(const Cause* cause, Addr slot);

// For a variable of a thread that has ended.
const Drop* drops_find_for_thread(ThreadId tid, Addr slot);
