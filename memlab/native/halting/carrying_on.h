// SPDX-License-Identifier: GPL-2.0-or-later
// Finishes a system call that our signal has cut short, so that the program notices nothing.

#pragma once

#include "native/halting/calls.h"

// The handler calls this instead of `halt`, which waits out a halt if there is one. That is called at once,
// and again whenever our signal comes while the call goes on. At the end, the context has the call's true
// result.
void carry_on(ucontext_t* context, const Sighting* sighting, void (*halt)(const ucontext_t* context));

// Counts the calls that ended with EINTR because nothing told which they were.
extern UInt n_calls_left_cut;
