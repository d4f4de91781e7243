// SPDX-License-Identifier: GPL-2.0-or-later
// The IR that counts instructions and keeps the stack of open calls.

#pragma once

#include "callgraph/counters.h"

#include "libvex_ir.h"

typedef struct {
   IRSB* block;
   IRExpr* ticks; // the instruction count, if a temporary has it
   IRExpr* mask;  // likewise the recorder's mask
   Bool has_toggles;
} Emitter;

void emit_room_check(Emitter* emitter);

// `stretch` is NULL for instructions that only the clock counts.
void emit_count(Emitter* emitter, Stretch* stretch, UInt n_instructions);

// These follow the instruction's own statements.
void emit_call(Emitter* emitter, CallSite* site, IRExpr* target);
void emit_return(Emitter* emitter, CallSite* site, IRExpr* target);
void emit_computed_jump(Emitter* emitter, CallSite* site, IRExpr* target);

// `guard` is NULL if the jump is always taken.
void emit_jump(Emitter* emitter, CallSite* site, Addr target, IRExpr* guard);
