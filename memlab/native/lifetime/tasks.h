// SPDX-License-Identifier: GPL-2.0-or-later
// Runs our code on stacks of our own: in a task that shares the program's memory, or on the calling thread.

#pragma once

#include "core/base.h"

// The task is a child that sends no SIGCHLD, and that only a wait with __WALL sees. It starts with all
// signals blocked. `*tid` is its id until it ends; the kernel then clears it and wakes who waits on it. One
// at a time.
//
// An orphan is no child at all, so nobody need collect it.
Bool task_start(void (*run)(void), Int* tid, Bool as_orphan);

// A thread's own stack may be small. Its signals must be blocked. One at a time.
// False if `run` did not get to its end.
Bool task_call_on_own_stack(void (*run)(void));

// For a failure, which must not end the program. It returns unless the caller is on that stack.
void task_leave_own_stack(void);

// Blocks the signals of a thread of the program, and gives the mask that it had.
ULong task_block_signals(void);
void task_restore_signals(ULong mask);
