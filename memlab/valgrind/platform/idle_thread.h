// SPDX-License-Identifier: GPL-2.0-or-later
// A thread of memlab's own, which runs the tool's code while all of the program's threads wait in system
// calls. Waking one of those instead would cut its call short.

#pragma once

#include "platform/host.h"

#define NEVER_MS (~0ULL)

// `work` runs with Valgrind's lock held and with no running ThreadId.
void idle_thread_set_work(void (*work)(void));

// The work is due once `fd` can be read, or once the time has passed. Call this again after each work.
void idle_thread_wake_for(Int fd, ULong wait_ms);

// Starts the thread unless it is there. It has the rights and namespaces of the thread that calls this.
void idle_thread_start(void);

// On return the kernel no longer lists the thread. The program's other threads may run meanwhile.
void idle_thread_stop(void);

// In a forked child, which has no such thread.
void idle_thread_forget(void);
