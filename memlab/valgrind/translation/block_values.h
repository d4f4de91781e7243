// SPDX-License-Identifier: GPL-2.0-or-later
// What the temporaries of the block being translated hold.

#pragma once

#include "platform/cpu.h"

// A temporary plus a constant. Two addresses with one root are a known distance apart.
typedef struct {
   IRTemp root; // IRTemp_INVALID for a constant
   Word offset;
} Sum;

// The thread is about to run the block.
void block_values_begin(ThreadId tid, const IRSB* original);

// Call it for each assignment to a temporary and each store, in order.
void block_values_follow(Int index);

Sum block_values_sum(const IRExpr* atom);

// The expression that was assigned to the temporary, or NULL.
const IRExpr* block_values_definition(IRTemp temp);

// The value that a word is likely to have when the thread now runs the block; or 0 if that is not known.
UWord block_values_guess(const IRExpr* atom);

// As the block starts.
UWord block_values_register(Int offset);
