// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a stack of open calls for each thread, coroutine and signal handler, and follows switches among them.

#pragma once

#include "callgraph/call_stack.h"

void flows_start(Bool threads_collect);

void flows_thread_resumed(ThreadId tid);
void flows_thread_ended(ThreadId tid);
void flows_signal_entered(ThreadId tid, Int signal, Bool uses_alternate_stack);
void flows_signal_returned(ThreadId tid, Int signal);

// Makes the thread's stack the running one.
void flows_select(ThreadId tid);

// Control has gone to `function` with this stack pointer. If that is an open frame of the running stack or of
// a suspended one, this ends the calls that it left, switches to that stack, and gives True.
Bool flows_land(Function* function, Addr sp);

// Suspends the running stack for an empty one.
void flows_begin_new(void);

void flows_for_each(void (*action)(CallStack* stack));
