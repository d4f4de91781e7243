// SPDX-License-Identifier: GPL-2.0-or-later
// The helpers that translated code calls for all that is not a plain call or return.

#pragma once

#include "callgraph/call_stack.h"
#include "platform/cpu.h"

// A jump to a fixed place in another function, or to the start of its own.
void transfer_jump(const GuestState* state, Edge* edge, Addr target);

// A computed jump that may leave its function: a tail call, a longjmp, an exception or a coroutine switch.
void transfer_computed_jump(const GuestState* state, CallSite* site, Addr target);

// A return that does not simply end the top call. It leaves one call for translated code to pop.
void transfer_return(const GuestState* state, CallSite* site, Addr target);

// A call along an edge that toggles collection has just been pushed.
void transfer_toggled_call(const GuestState* state);
