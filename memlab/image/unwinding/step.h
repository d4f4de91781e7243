// SPDX-License-Identifier: GPL-2.0-or-later
// One step from a frame to its caller's. It allocates nothing, and trusts nothing that it reads.

#pragma once

#include "image/unwinding/machine_code.h"
#include "image/unwinding/rules.h"

typedef struct Unwinder {
   Memory memory;
   Cpu cpu;
   Addr address_mask; // arm64 may keep a signature in the other bits of a return address
   // False if the address is not in the code of a loaded object.
   Bool (*find_tables)(struct Unwinder* unwinder, Addr address, UnwindTables* tables);
} Unwinder;

typedef enum {
   FRAME_HAS_RULES,
   FRAME_OF_SIGNAL,
   FRAME_HAS_NO_RULES, // as in code that was made at run time. Only its frame pointer can lead on
   FRAME_IS_OUTERMOST,
} FrameKind;

// `ip` and `was_interrupted` are as in Registers. The rules are filled in only for the first kind.
FrameKind unwinder_classify(Unwinder* unwinder, Addr ip, Bool was_interrupted, FrameRules* rules);

typedef enum {
   STEP_TO_CALLER,
   STEP_OVER_SIGNAL,
   STEP_AT_END,
   STEP_FAILED, // the rules need a register or a word that is not known
} Step;

// Turns the registers into the caller's. After the last two results, they are of no further use.
Step unwinder_step(Unwinder* unwinder, Registers* registers);
