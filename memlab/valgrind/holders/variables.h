// SPDX-License-Identifier: GPL-2.0-or-later
// The variables that the debug information has at an address, in a frame or in a register.

#pragma once

#include "core/holders/owners.h"
#include "holders/thread_memory.h"

// Before the others.
void variables_use_shapes(Shapes* known);

// The global that starts at the address, or the thread-local variable at that offset. NULL if unknown.
const Variable* variables_global(const Binary* binary, Addr in_file, Bool is_thread_local);

// For a symbol that only a separate debug file has. Sets `start` if there is one.
const HChar* variables_thread_local_symbol(const Binary* binary, Addr offset, Addr* start);

// Each sets the spot's variable if there is one, and gives the frame that has it; or else NULL.
const StackFrame* variables_in_frame(const StackFrame* frame, Addr address, StackSpot* spot);
const StackFrame* variables_in_register(const StackFrame* innermost, const HChar* name, StackSpot* spot);
