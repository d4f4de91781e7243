// SPDX-License-Identifier: GPL-2.0-or-later
// What a thread of the program does when it needs a report, or a change of the companion. One thread has its
// turn at a time.

#pragma once

#include <ucontext.h>

#include "native/snapshots/job.h"

typedef enum {
   PHASE_OFF, // before the start, after the last report, and in a child that is not recorded
   PHASE_RECORDING,
   PHASE_SEALED, // a seccomp filter would kill the program for our system calls
} Phase;

extern Phase phase;

// Whether this is the recorded process, and we may make system calls in it.
Bool errands_are_possible(void);

typedef struct {
   ULong signal_mask;
   int saved_errno;
} Turn;

// Under its own name the compiler would expect it to return twice.
int store_registers(ucontext_t* context) __asm__("getcontext");

// The registers of the calling function. What lies below its frame is no root.
#define CAPTURE_CONTEXT(context) (memset(context, 0, sizeof *(context)), store_registers(context))

// Between these the thread counts as halted with that context, and its signals wait. False, with nothing to
// end, if the recording is over by the time that its turn comes.
Bool turn_begin(Turn* turn, const ucontext_t* context);
void turn_end(const Turn* turn);

// A whole turn for one job. Afterwards the job has its findings.
void errand_do(Job* job, const ucontext_t* context);

// Within a turn. No fork comes between these two, and the links are parked meanwhile.
void companion_suspend(void);
void companion_resume(void);

// In place of the first, for a forked child. If it resumes, it asks its parent for the links again.
void companion_dismiss(void);

// The program may have used up its descriptors.
void with_spare_descriptors(void (*step)(void));

// Around a fork.
void errands_before_fork(void);
void errands_after_fork(Bool is_child);
