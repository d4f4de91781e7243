// SPDX-License-Identifier: GPL-2.0-or-later
// The rules that lead from a frame to its caller's, and the tables that they come from.
//
// The CFA is the value that the stack pointer had in the caller. Most rules count from there.

#pragma once

#include "image/unwinding/cursor.h"
#include "image/unwinding/registers.h"

typedef enum {
   SAVED_NOWHERE, // the register still has the caller's value
   SAVED_LOST,
   SAVED_AT_OFFSET,
   SAVED_AS_OFFSET, // the value is that address itself
   SAVED_IN_REGISTER,
   SAVED_AT_EXPRESSION,
   SAVED_AS_EXPRESSION,
} SavedKind;

typedef struct {
   Int operand; // an offset from the CFA; a register; or where an expression is, counted from `origin`
   UChar kind;  // SavedKind
} Saved;

enum { CFA_BY_EXPRESSION = MAX_REGISTERS };

typedef struct {
   UInt cfa_register;
   Int cfa_offset;     // from that register
   Int cfa_expression; // where it is, counted from `origin`
   Saved saved[MAX_REGISTERS];
} Row;

typedef struct {
   Row row;
   Addr origin;
   Addr function_end;
   UInt return_register;
   Bool is_signal_frame;
} FrameRules;

// What the program headers of a loaded object say. All addresses include the bias.
typedef struct {
   Addr code_start, code_end;
   Addr eh_frame_header; // 0 if it has none
   Addr arm_index, arm_index_end;
} UnwindTables;

// These give False if no entry covers the address, or if the entry is damaged.
Bool eh_frame_find(Memory* memory, const UnwindTables* tables, Addr address, FrameRules* rules);
Bool arm_index_find(Memory* memory, const UnwindTables* tables, Addr address, FrameRules* rules);

// An expression starts with its length. `cfa` is put on its stack first, unless it is NULL.
Bool expression_evaluate(
   Memory* memory, Addr expression, const Registers* registers, const Addr* cfa, UWord* result);

// Whether the expression is just a register plus an offset, or the word that lies there if `loads`.
Bool expression_is_offset(Memory* memory, Addr expression, UInt base_register, Bool loads, Long* offset);
