// SPDX-License-Identifier: GPL-2.0-or-later
// Lets our signal handler make a system call with the program's own signals unblocked.
//
// The handler has all signals blocked, but for this window. When our signal comes again inside the window,
// its handler must not return, because sigreturn makes the kernel forget the deadline of a sleep. So it jumps
// back into the first handler, and the handlers never pile up.

#pragma once

#include "native/halting/calls.h"

typedef struct {
   long result;
   Bool was_cut; // by our signal. The result is then -EINTR, or the count so far
} Outcome;

// `program` is the context that the first handler has interrupted. The program's own handlers may run in the
// window, and may leave by longjmp or cancel the thread.
Outcome window_call(const ucontext_t* program, SignalSet blocked, const SystemCall* call);

// Returns only if the signal did not come inside a window.
void window_leave_if_inside(const ucontext_t* context);
