// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the return statement that ended a variable's scope in optimised code.

#pragma once

#include "losses/names.h"

typedef struct {
   Addr ip;   // the last instruction of the variable's function that ran; 0 if the return is not certain
   UInt line; // of the return, if that instruction is not a part of it
} Return;

// `last_call` is the last one in the variable's scope. `ends_frame` says that the frame made no other.
Return returns_find(const Stay* stay, const LocalWord* word, Addr last_call, Bool ends_frame);
