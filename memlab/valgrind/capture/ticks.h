// SPDX-License-Identifier: GPL-2.0-or-later
// Counts guest instructions for the clock.
//
// The count lives in the running thread's first shadow state, where translated code adds to it most cheaply.

#pragma once

#include "heap/accounts.h"
#include "platform/cpu.h"

#define TICKS_OFFSET sizeof(GuestState)

// For a helper that was given the guest state.
ALWAYS_INLINE void ticks_read(const GuestState* state)
{
   ledger.clock.instructions = *(const ULong*)(state + 1);
}

// For any other code that is called while a thread runs.
void ticks_read_thread(ThreadId tid);

// Hands the count to a thread that is about to run.
void ticks_resume_thread(ThreadId tid);

// Gives the new count, or NULL if there was nothing to add.
IRExpr* ticks_add_to_block(IRSB* block, UInt n_instructions);
