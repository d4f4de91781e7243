// SPDX-License-Identifier: GPL-2.0-or-later
// Where each translated instruction with a line can go next. Code that has no step has never run.

#pragma once

#include "platform/cpu.h"

typedef enum { STEP_PLAIN, STEP_CALL, STEP_RETURN, STEP_UNKNOWN } StepKind;

typedef struct {
   Addr targets[2]; // not those of a call. A test has both
   UChar length;
   UChar kind; // StepKind
} CodeStep;

void steps_start(void);

// Makes it if it is new.
CodeStep* steps_note(Addr ip, UInt length);

void steps_add_target(CodeStep* step, Addr target);
void steps_note_call(CodeStep* step, Addr ip);

// NULL if there is none.
const CodeStep* step_at(Addr ip);

// The instruction of a call, from the address that a stack has for it; or 0.
Addr steps_call_at(Addr address);
