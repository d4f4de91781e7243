// SPDX-License-Identifier: GPL-2.0-or-later
// One thread under ptrace. If the inspector dies at any step, the thread goes on and loses no signal.

#pragma once

#include "image/model/image.h"
#include "inspector/tracing/waits.h"

typedef enum {
   TRACEE_RUNNING,
   TRACEE_INTERRUPTED, // by us
   TRACEE_SIGNALLED,   // it is about to take `signal`
   TRACEE_STOPPED,     // its process is stopped, as by SIGSTOP
   TRACEE_AT_CALL,     // it enters or leaves a system call
   TRACEE_ENDED,
} TraceeState;

typedef struct {
   Int tid;
   TraceeState state;
   Int signal;
   Wait wait;
} Tracee;

// Between these two we take no signals, so that Ctrl-Z cannot leave a thread waiting for us. If we may,
// we also run ahead of other work, as the process waits for as long as we do.
void tracing_begin(void);
void tracing_end(void);

// Waits for each thread that sleeps where nothing interrupts it, and refuses if one stays there. It touches
// no thread. If we stopped the others first, they would have to wait too.
void tracing_await_stuck_threads(const Target* target);

// Does not stop the thread. False if it has ended. Refuses if we may not trace it.
Bool tracee_seize(const Target* target, Tracee* tracee);

void tracee_interrupt(const Tracee* tracee);

// Waits until it no longer runs. False if it still does at that time of monotonic_us.
Bool tracee_await(const Target* target, Tracee* tracee, ULong deadline_us);

// After tracee_interrupt: waits for the stops, and keeps the system calls going. Refuses if a thread is
// stuck.
void tracees_hold(const Target* target, Tracee* tracees, SizeT count);

// Its registers. The number and the name are left to the caller.
ImageThread tracee_thread(const Tracee* tracee);

void tracee_release(const Target* target, Tracee* tracee);

#if defined(__x86_64__)
#define TRACED_CPU CPU_AMD64
#else
#define TRACED_CPU CPU_ARM64
#endif
