// SPDX-License-Identifier: GPL-2.0-or-later
// A spot is an instruction that translated code tells about: a store, or the step from one line to another.

#pragma once

#include "core/accounts/sites.h"
#include "platform/cpu.h"

typedef enum {
   SPOT_STORE,
   // How a line was left. The last such step in a call tells which return statement ended it.
   SPOT_JUMP,
   SPOT_CALL_AND_JUMP,
   SPOT_TEST,
   SPOT_RESULT, // it set the register of results
   SPOT_ONWARD, // it only ran on into the next line
   SPOT_TAIL_CALL,
   N_SPOT_KINDS
} SpotKind;

typedef struct {
   Addr ip;
   UInt number;
   UInt epoch;
   SpotKind kind;
   const struct Routine* target; // of a tail call, if it has lines
   // These ration the stacks that are taken for a store.
   UInt n_stacks, latest_stack;
} Spot;

// A function with a table of lines.
typedef struct Routine {
   Addr start;
   const HChar* file;
   UInt first_line;
   Bool is_cold;   // the part of a function that the compiler has moved out of line
   UInt departure; // the number of the spot at which it last left a line. Translated code writes it
} Routine;

// Translated code with lines writes one of these at each tail call, chosen by the stack pointer.
typedef struct {
   UWord spot; // its number
   Addr return_address;
} TailCall;

enum { N_TAIL_CALLS = 1 << 12 };
extern TailCall spots_tail_calls[N_TAIL_CALLS];

// The jump that led to the function whose frame has this top, if one did. `ip` is in that function, or 0 if
// memlab stands in for it.
const Spot* spots_tail_call(Addr top, Addr caller_ip, Addr ip);

void spots_start(void);

Spot* spot_at(Addr ip, SpotKind kind);

// NULL for 0.
const Spot* spot_numbered(UInt number);

// NULL without a symbol or lines, and in the C and C++ libraries.
Routine* spots_routine_at(Addr ip);

// False for a jump to another function, or to the start of its own.
Bool spots_stays_in_function(Addr target);

// Whether any of its frames has lines. Otherwise no variable on it can be told from a temporary.
Bool spots_stack_has_lines(const Site* stack);

// The instruction's line, or 0 if it seems to be inlined from another function.
UInt spots_own_line(const Routine* routine, Addr ip);
