// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the moments for timed checkpoints, the unfinished profile and callers: between the program's blocks
// while it runs, and on memlab's idle thread while it waits.

#pragma once

#include "platform/host.h"

void schedule_start(void);

// The events of the run.
void schedule_thread_resumed(ThreadId tid);
void schedule_thread_ended(ThreadId tid);
void schedule_before_syscall(ThreadId tid, UInt number, const UWord* arguments);
void schedule_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result);
void schedule_in_forked_child(void);

// Before exec: nothing more is done.
void schedule_end(void);
