// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a thread's wait going across a stop. The kernel restarts most system calls by itself, but it fails
// epoll_wait and a few others with EINTR.

#pragma once

#include "inspector/target/target.h"

// What a thread was doing just before we stopped it.
typedef struct {
   long number;
   ULong words[8]; // the arguments of that system call, then sp and pc. All 0 if it was in none
   ULong began_us; // when its epoll_wait began, or later; 0 if that is not known
   ULong n_sleeps; // how often it had gone to sleep by then
} Wait;

// Call it while the thread still runs.
Wait wait_observe(const Target* target, Int tid);

// Call the first when the thread has stopped, and the second just before it goes on. Each CPU needs one of
// them. A signal handler that runs next still makes the call fail, as it should.
void wait_at_stop(const Target* target, Int tid, const Wait* wait);
void wait_at_release(const Target* target, Int tid, const Wait* wait);
