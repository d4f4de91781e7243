// SPDX-License-Identifier: GPL-2.0-or-later
// The expressions of a spec, and their values in a call. All values are unsigned and have 64 bits.

#pragma once

#include "watch/variables.h"

typedef enum {
   // Leaves. `value` is the number, or the argument's index.
   OP_NUMBER,
   OP_ARGUMENT,
   OP_RESULT,
   OP_INDEX,
   OP_THREAD,
   OP_VARIABLE, // its address

   OP_TABLE, // its operands are the keys

   // One operand. `value` is a width in bytes.
   OP_READ,
   OP_UNSIGNED,
   OP_SIGNED,
   OP_STRING_LENGTH,

   OP_OR,
   OP_AND,
   OP_EQUAL,
   OP_NOT_EQUAL,
   OP_LESS,
   OP_LESS_OR_EQUAL,
   OP_GREATER,
   OP_GREATER_OR_EQUAL,
   OP_BIT_OR,
   OP_BIT_AND,
   OP_SHIFT_LEFT,
   OP_SHIFT_RIGHT,
   OP_ADD,
   OP_SUBTRACT,
   OP_MULTIPLY,
   OP_DIVIDE,
   OP_REMAINDER,
   OP_MIN,
   OP_MAX,
} Operation;

enum { MAX_OPERANDS = 3 };

// A map from keys to values, where an absent key reads as 0.
typedef struct {
   const HChar* name;
   UInt n_keys;
   Bool is_filled;        // by some statement
   SpecText first_use;    // for the refusal if it is not
   struct _OSet* entries; // NOLINT(bugprone-reserved-identifier): Valgrind's name
} SpecTable;

typedef struct Expression {
   Operation operation;
   ULong value;
   const struct Expression* operands[MAX_OPERANDS];
   SpecTable* table;
   const SpecVariable* variable;

   // Over the whole of it.
   UInt n_arguments; // the highest argument's number
   UInt n_nodes;
   Bool uses_result, uses_index, needs_a_call;
} Expression;

typedef struct {
   const UWord* arguments;
   UWord result;
   ULong index;
   ULong thread;
   Bool has_failed; // to read the program's memory
} CallValues;

ULong expression_compute(const Expression* expression, CallValues* call);

// A NULL expression is 0.
ALWAYS_INLINE ULong expression_value(const Expression* expression, CallValues* call)
{
   if (!expression)
      return 0;
   if (expression->operation == OP_ARGUMENT)
      return call->arguments[expression->value];
   return expression->operation == OP_RESULT ? call->result : expression_compute(expression, call);
}

// `entry` is an OP_TABLE.
void expression_assign(const Expression* entry, ULong value, CallValues* call);

// The length of a string in the program's memory.
SizeT expression_string_length(Addr string, CallValues* call);
