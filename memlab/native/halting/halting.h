// SPDX-License-Identifier: GPL-2.0-or-later
// Halts all threads of the program for a moment, outside our hooks and the allocator, and without ptrace.
//
// A thread is halted in the handler of a signal that glibc keeps for itself, and that a program can neither
// block nor handle through glibc. A system call that the signal cuts short is carried on.

#pragma once

#include <signal.h>
#include <ucontext.h>

#include "image/model/image.h"

// Sets the handler. Call it on a thread of the program: at the start, and again after each pthread_create,
// because glibc sets its own handler when it makes the first thread.
void halting_claim_signal(void);

// SA_ONSTACK or 0, for all our handlers. Claim the signal again after changing it.
extern Int halting_stack_flag;

// The handler passes the signals of timers on to this.
extern void (*halting_on_timer)(const siginfo_t* info, const ucontext_t* context);

// In a forked child, before it has a second thread.
void halting_after_fork(void);

typedef struct {
   // The caller fills these in.
   Int pid;     // of the program, as the caller sees it
   Int process; // a descriptor of its folder in /proc

   Int stranger; // a thread that runs none of the program's code, such as an emulator's; or 0

   // In order of tid. Their `number` is 0 if the recorder never saw the thread.
   VECTOR(ImageThread) threads;
} Halt;

// For the companion, or for a thread that is between halting_stand_aside and halting_come_back. One halt at a
// time. Gives NULL once all threads are halted, and none then holds the lock of image/runtime. If one does
// not answer in time, all go on, and the result is a sentence that says why.
const HChar* halt_threads(Halt* halt);

// Only after a halt that succeeded. It frees `halt->threads`, so fork the snapshot first.
void resume_threads(Halt* halt);

// Between these two calls, the thread counts as halted with the registers of `context`, even inside a hook,
// and gets no signal of ours. It must run none of the program's code, so block its signals first. Use them
// around a wait for the companion. The second call waits for the end of a halt that is under way.
void halting_stand_aside(const ucontext_t* context);
void halting_come_back(void);

// A hook calls this as it leaves, if it was asked to park. It waits for the end of the halt.
void halting_park(void);

// Unless this is NULL, halting_park calls it last.
extern void (*halting_after_park)(void);

// Call these around an exec, which our signal must not outlast. No halt begins between them.
void halting_forbid(void);
void halting_allow(void);
