// SPDX-License-Identifier: GPL-2.0-or-later
// The hooks on the allocator's functions. They pass straight through while nothing is recorded.

#pragma once

#include "core/support/vector.h"

// lifetime/ defines this. In a preloaded library it is called once, by the first hook that runs or else by
// hooks_start, and should read the options and call recording_start. Libc may not be initialised yet, and
// what it allocates is not recorded.
void hooks_on_first_call(void);

// For the constructor of a preloaded library. It may be called more than once.
void hooks_start(void);

// The definition that the program would have had without us, or NULL. Unlike dlsym, it never allocates.
void* hooks_find_real(const HChar* symbol);

// NULL, or a sentence that says which allocator the hooks cannot see. The heap is then not "observed".
const HChar* hooks_unseen_allocator(void);

// Ends the calling thread's stay in a hook, and parks it if a halt is waiting for that.
void hooks_leave(void);

typedef struct {
   const HChar* symbol;
   void* hook;
   void* real;
} Hook;

typedef VECTOR(Hook) Hooks;

// For an attach, in place of hooks_start: finds the real functions, and gives a hook for each one that the
// program has. Call it before recording_start, while the loader's list of objects cannot change.
const Hooks* hooks_for_attaching(void);
