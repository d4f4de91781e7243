// SPDX-License-Identifier: GPL-2.0-or-later
// Waiting between the program's threads and the companion, which share their memory.

#pragma once

#include "core/base.h"

#define NEVER (~0ULL)

// Returns when the word no longer has that value, after so many milliseconds, or for no reason.
void wait_on(Int* word, Int value, ULong ms);

void wake_all(Int* word);

// Changes the word, and wakes all who wait on it.
void announce(Int* word, Int value);

typedef struct {
   Int state;
} Lock;

// False once the time is up.
Bool lock_take(Lock* lock, ULong ms);
void lock_release(Lock* lock);

// Held by whoever changes what we know of the run's files, and during a fork, so that the child finds it
// whole.
extern Lock bookkeeping;

// A thread may have crashed with the lock, or may wait in a fork for one that has. So the wait has an end.
void bookkeeping_begin(void);
void bookkeeping_end(void);
