// SPDX-License-Identifier: GPL-2.0-or-later
// Evaluates the DWARF expressions in the rules of signal frames, PLTs, realigned stacks and assembly code.

#include "image/unwinding/rules.h"

enum {
   OP_ADDRESS = 0x03,
   OP_LOAD = 0x06,
   OP_FIRST_CONSTANT = 0x08, // unsigned and signed in turn, of 1, 2, 4 and 8 bytes
   OP_ULEB = 0x10,
   OP_SLEB,
   OP_DUPLICATE,
   OP_DROP,
   OP_OVER,
   OP_PICK,
   OP_SWAP,
   OP_ROTATE,
   OP_ABSOLUTE = 0x19,
   OP_AND,
   OP_DIVIDE,
   OP_MINUS,
   OP_MODULO,
   OP_MULTIPLY,
   OP_NEGATE,
   OP_NOT,
   OP_OR,
   OP_PLUS,
   OP_PLUS_CONSTANT,
   OP_SHIFT_LEFT,
   OP_SHIFT_RIGHT,
   OP_SHIFT_RIGHT_SIGNED,
   OP_XOR,
   OP_BRANCH,
   OP_EQUAL,
   OP_AT_LEAST,
   OP_GREATER,
   OP_AT_MOST,
   OP_LESS,
   OP_UNEQUAL,
   OP_JUMP,
   OP_FIRST_LITERAL,
   OP_FIRST_REGISTER_OFFSET = 0x70,
   OP_REGISTER_OFFSET = 0x92,
   OP_LOAD_SIZED = 0x94,
   OP_NOTHING = 0x96,
};

enum { N_NUMBERED = 32, MAX_DEPTH = 16, MAX_STEPS = 256, WORD_BITS = 8 * sizeof(UWord) };

typedef struct {
   Cursor code;
   const Registers* registers;
   UWord stack[MAX_DEPTH];
   UInt depth;
} Machine;

static Cursor open_expression(Memory* memory, Addr expression)
{
   Cursor cursor = {memory, expression, ~(Addr)0};
   ULong length = cursor_uleb(&cursor);
   cursor.end = cursor.at + length;
   return cursor;
}

static UWord fail(Machine* machine)
{
   cursor_fail(&machine->code);
   return 0;
}

static void push(Machine* machine, UWord value)
{
   if (machine->depth < MAX_DEPTH)
      machine->stack[machine->depth++] = value;
   else
      fail(machine);
}

static UWord peek(Machine* machine, UInt below_top)
{
   return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top] : fail(machine);
}

static UWord pop(Machine* machine)
{
   return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static UWord load(Machine* machine, UInt size)
{
   UWord value = 0;
   Memory* memory = machine->code.memory;
   return size <= sizeof value && memory->read(memory, pop(machine), &value, size) ? value : fail(machine);
}

static UWord register_plus_offset(Machine* machine, ULong number)
{
   if (!registers_have(machine->registers, number))
      return fail(machine);
   return machine->registers->values[number] + cursor_sleb(&machine->code);
}

static UWord combine(Machine* machine, UInt code)
{
   UWord b = pop(machine);
   UWord a = pop(machine);
   switch (code) {
   case OP_AND:
      return a & b;
   case OP_OR:
      return a | b;
   case OP_XOR:
      return a ^ b;
   case OP_PLUS:
      return a + b;
   case OP_MINUS:
      return a - b;
   case OP_MULTIPLY:
      return a * b;
   case OP_DIVIDE:
      return b == 0 ? fail(machine) : (long)b == -1 ? -a : (UWord)((long)a / (long)b);
   case OP_MODULO:
      return b == 0 ? fail(machine) : a % b;
   case OP_SHIFT_LEFT:
      return b < WORD_BITS ? a << b : 0;
   case OP_SHIFT_RIGHT:
      return b < WORD_BITS ? a >> b : 0;
   case OP_SHIFT_RIGHT_SIGNED:
      return (long)a >> MIN_OF(b, WORD_BITS - 1);
   case OP_EQUAL:
      return a == b;
   case OP_UNEQUAL:
      return a != b;
   case OP_AT_LEAST:
      return (long)a >= (long)b;
   case OP_GREATER:
      return (long)a > (long)b;
   case OP_AT_MOST:
      return (long)a <= (long)b;
   case OP_LESS:
      return (long)a < (long)b;
   default:
      return fail(machine);
   }
}

// For the operations that leave one new value on the stack.
static UWord compute(Machine* machine, UInt code)
{
   Cursor* cursor = &machine->code;
   if (code - OP_FIRST_LITERAL < N_NUMBERED)
      return code - OP_FIRST_LITERAL;
   if (code - OP_FIRST_REGISTER_OFFSET < N_NUMBERED)
      return register_plus_offset(machine, code - OP_FIRST_REGISTER_OFFSET);
   if (code >= OP_FIRST_CONSTANT && code < OP_ULEB) {
      UInt size = 1U << (code - OP_FIRST_CONSTANT) / 2;
      return code % 2 ? (ULong)cursor_signed(cursor, size) : cursor_unsigned(cursor, size);
   }
   switch (code) {
   case OP_ADDRESS:
      return cursor_unsigned(cursor, cursor->memory->word_size);
   case OP_ULEB:
      return cursor_uleb(cursor);
   case OP_SLEB:
      return cursor_sleb(cursor);
   case OP_REGISTER_OFFSET:
      return register_plus_offset(machine, cursor_uleb(cursor));
   case OP_LOAD:
      return load(machine, cursor->memory->word_size);
   case OP_LOAD_SIZED:
      return load(machine, cursor_unsigned(cursor, 1));
   case OP_DUPLICATE:
      return peek(machine, 0);
   case OP_OVER:
      return peek(machine, 1);
   case OP_PICK:
      return peek(machine, cursor_unsigned(cursor, 1));
   case OP_ABSOLUTE:
      return (long)peek(machine, 0) < 0 ? -pop(machine) : pop(machine);
   case OP_NEGATE:
      return -pop(machine);
   case OP_NOT:
      return ~pop(machine);
   case OP_PLUS_CONSTANT:
      return pop(machine) + cursor_uleb(cursor);
   default:
      return combine(machine, code);
   }
}

// Moves the top value under the `count` that lie below it.
static void sink(Machine* machine, UInt count)
{
   if (count >= machine->depth) {
      fail(machine);
      return;
   }
   for (UWord* at = &machine->stack[machine->depth - 1]; count > 0; count--, at--) {
      UWord value = at[0];
      at[0] = at[-1];
      at[-1] = value;
   }
}

static void run_operation(Machine* machine, UInt code)
{
   if (code == OP_JUMP || code == OP_BRANCH) {
      Long distance = cursor_signed(&machine->code, 2);
      if (code == OP_JUMP || pop(machine))
         machine->code.at += distance;
   } else if (code == OP_SWAP || code == OP_ROTATE) {
      sink(machine, code == OP_SWAP ? 1 : 2);
   } else if (code == OP_DROP) {
      pop(machine);
   } else if (code != OP_NOTHING) {
      push(machine, compute(machine, code));
   }
}

Bool expression_evaluate(
   Memory* memory, Addr expression, const Registers* registers, const Addr* cfa, UWord* result)
{
   Machine machine = {open_expression(memory, expression), registers};
   if (cfa)
      push(&machine, *cfa);
   for (UInt n_steps = 0; machine.code.at < machine.code.end; n_steps++) {
      if (n_steps == MAX_STEPS)
         return False;
      run_operation(&machine, cursor_unsigned(&machine.code, 1));
   }
   *result = pop(&machine);
   return !machine.code.has_failed;
}

Bool expression_is_offset(Memory* memory, Addr expression, UInt base_register, Bool loads, Long* offset)
{
   Cursor cursor = open_expression(memory, expression);
   if (cursor_unsigned(&cursor, 1) != OP_FIRST_REGISTER_OFFSET + base_register)
      return False;
   *offset = cursor_sleb(&cursor);
   return (!loads || cursor_unsigned(&cursor, 1) == OP_LOAD) && cursor.at == cursor.end && !cursor.has_failed;
}
