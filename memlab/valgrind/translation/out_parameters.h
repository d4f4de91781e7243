// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the functions that have stored to the heap so far, and are now given the address of a local variable.
// Their stores may go to a stack from then on, so they are translated again and watched.

#pragma once

#include "platform/cpu.h"

// Call it once block_values has followed all of the block's statements.
void out_parameters_end_block(const IRSB* original);

// For a store of a possible pointer that does not go to a stack now. Gives whether it may do so later.
Bool out_parameters_may_reach_stack(Addr ip);
