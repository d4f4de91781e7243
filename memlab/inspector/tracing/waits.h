// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a thread's wait going across a stop. The kernel restarts most system calls by itself, but it fails
// epoll_wait and a few others with EINTR.

#pragma once

#include "inspector/target/target.h"

// What a thread was doing just before we stopped it.
typedef struct {
   ULong began_us; // when its epoll_wait began, or later; 0 if that is not known
   ULong n_sleeps; // how often it had gone to sleep by then
} Wait;

// Call it while the thread still runs.
Wait wait_observe(const Target* target, Int tid);

// Call it when the thread has stopped. A signal handler that runs next still makes the call fail, as it
// should.
void wait_continue(const Target* target, Int tid, const Wait* wait);
