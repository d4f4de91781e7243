// SPDX-License-Identifier: GPL-2.0-or-later
// Decides how a system call that was cut short goes on.

#pragma once

#include "native/halting/calls.h"
#include "native/halting/timeouts.h"

typedef enum {
   PLAN_NONE,     // its result is the true one
   PLAN_HELPLESS, // it is not, but too little is known
   PLAN_RESTART,  // the kernel has kept the deadline, for restart_syscall
   PLAN_REPEAT,
   PLAN_TRANSFER, // it has moved some of its bytes, and the rest must follow
} PlanKind;

typedef struct {
   PlanKind kind;
   SystemCall call;
   Timeout timeout; // where the call takes its deadline, if it does
   ULong deadline;
   // If there are any, the descriptor in the first argument is polled for these before each call. If the
   // deadline passes meanwhile, the result is `late_result`.
   short events;
   long late_result;
} Plan;

Plan plan_for(const CutCall* cut, long result);

// The call that goes on with a transfer after `done` bytes. False if that was all.
Bool plan_next_piece(const Plan* plan, SizeT done, SystemCall* call, SizeT* wanted);
