// SPDX-License-Identifier: GPL-2.0-or-later
// The variables that the debug information has at an address, in a frame or in a register.

#pragma once

#include "core/holders/owners.h"

// The frames of a thread lie next to each other, from the innermost.
typedef struct {
   Addr ip, sp, fp, caller_sp;
   const Binary* binary;
   FrameId owner;
   UInt thread;
   Bool is_innermost, is_outermost;
   Bool has_named_callers; // it or one of them has debug information
} StackFrame;

// What the analyser has said so far. The host sets the first two members, and zeroes the rest.
typedef struct {
   Shapes* shapes;
   UInt kept_registers; // the set of those that a call leaves as they were, by their numbers in DWARF
   PairMap global_by_file_and_address;
   PairMap layout_by_file_and_address;
   struct {
      const HChar* symbol;
      Addr start;
      SizeT size;
   } latest_thread_local; // only the executable is asked about, and often about one array
   Bool has_no_thread_locals;
} Variables;

// The global that starts at the address, or the thread-local variable at that offset. NULL if unknown.
const Variable* variables_global(Variables* known, const Binary* binary, Addr in_file, Bool is_thread_local);

// Sets `start` if there is a symbol.
const HChar* variables_thread_local_symbol(Variables* known, const Binary* binary, Addr offset, Addr* start);

// Each sets the spot's variable if there is one, and gives the frame that has it; or else NULL.
const StackFrame* variables_in_frame(
   Variables* known, const StackFrame* frame, Addr address, StackSpot* spot);
const StackFrame* variables_in_register(
   Variables* known, const StackFrame* frame, UInt number, StackSpot* spot);
