// SPDX-License-Identifier: GPL-2.0-or-later
// Makes translated code note, for each function, where it last left a line.
//
// All of a function's return statements mostly share one return instruction, which has the line of the
// closing brace. The line before that tells which statement it was.

#pragma once

#include "platform/cpu.h"

void departures_begin_block(IRSB* block);

// Call it before each of the program's statements is copied to the block.
void departures_add_before(const IRStmt* statement);

void departures_end_block(void);

// Whether the current instruction is in a function with lines.
Bool departures_have_lines(void);
