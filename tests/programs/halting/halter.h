// SPDX-License-Identifier: GPL-2.0-or-later
// What a test program may see of halter.c.

#pragma once

#include "native/halting/halting.h"

typedef struct {
   _Atomic int n_halts, n_failures, pause_us;
   const char* _Atomic failure;
   void (*_Atomic while_halted)(const Halt* halt); // runs in the companion, so it must not use libc
   void (*_Atomic after_failure)(const Halt* halt);
   int first_thread_slept; // just before this halt
   int companion;
} Halter;

#pragma GCC visibility push(default)

extern Halter halter;

// Tells the library of the calling thread's stack, as the recorder's hook on pthread_create does.
void halter_adopt(size_t stack_size);

// Runs the function as if it were the allocator.
void halter_in_hook(void (*function)(void));

#pragma GCC visibility pop
