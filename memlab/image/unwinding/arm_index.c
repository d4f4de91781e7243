// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the rules for an address in .ARM.exidx, which 32-bit ARM has in place of .eh_frame.
//
// An entry's instructions undo the function's prologue, so they hold only in its body.

#include "image/unwinding/rules.h"

enum { ENTRY_BYTES = 8, CANNOT_UNWIND = 1, FINISH = 0xb0, SP = 13, LR = 14, PC = 15 };

#define IS_COMPACT(word) ((word) >> 31)

// The instructions are packed into words, highest byte first.
typedef struct {
   Cursor words;
   UInt word, n_bytes_left;
} Instructions;

static Addr follow(Addr place, UInt word)
{
   return place + ((Int)(word << 1) >> 1);
}

static Addr find_entry(Memory* memory, const UnwindTables* tables, Addr address)
{
   Addr found = 0;
   for (SizeT low = 0, high = (tables->arm_index_end - tables->arm_index) / ENTRY_BYTES; low < high;) {
      SizeT middle = low + (high - low) / 2;
      Addr entry = tables->arm_index + middle * ENTRY_BYTES;
      UInt word;
      if (!memory->read(memory, entry, &word, sizeof word))
         return 0;
      if (follow(entry, word) <= address) {
         found = entry;
         low = middle + 1;
      } else {
         high = middle;
      }
   }
   return found;
}

static Bool open_instructions(Memory* memory, Addr entry, Instructions* instructions)
{
   Cursor cursor = {memory, entry + 4, ~(Addr)0};
   UInt word = cursor_unsigned(&cursor, 4);
   if (word == CANNOT_UNWIND)
      return False;
   if (!IS_COMPACT(word)) {
      cursor.at = follow(entry + 4, word);
      word = cursor_unsigned(&cursor, 4);
   }
   UInt n_bytes = 3;
   UInt n_words = 0;
   if (!IS_COMPACT(word)) {
      // That word names a language's own routine. Those of gcc and clang all go on in this form.
      word = cursor_unsigned(&cursor, 4);
      n_words = word >> 24;
   } else if (word >> 24 & 0xf) {
      n_bytes = 2;
      n_words = word >> 16 & 0xff;
   }
   cursor.end = cursor.at + 4 * n_words;
   *instructions = (Instructions){cursor, word, n_bytes};
   return !cursor.has_failed;
}

static UInt next_byte(Instructions* instructions)
{
   if (instructions->n_bytes_left == 0) {
      if (instructions->words.at == instructions->words.end)
         return FINISH;
      instructions->word = cursor_unsigned(&instructions->words, 4);
      instructions->n_bytes_left = 4;
   }
   return instructions->word >> 8 * --instructions->n_bytes_left & 0xff;
}

// Until the end, a register's offset counts from `cfa_register`.
static Bool pop(Row* row, UInt registers)
{
   for (UInt number = 0; number <= PC; number++) {
      if (SET_HAS(registers, number)) {
         row->saved[number] = (Saved){row->cfa_offset, SAVED_AT_OFFSET};
         row->cfa_offset += 4;
      }
   }
   return registers && !SET_HAS(registers, SP);
}

// This changes what offsets count from, so it must come before any register is restored.
static Bool take_sp_from(Row* row, UInt number)
{
   row->cfa_register = number;
   row->cfa_offset = 0;
   for (UInt i = 0; i <= PC; i++)
      if (row->saved[i].kind != SAVED_NOWHERE)
         return False;
   return True;
}

static UInt read_big_size(Instructions* instructions)
{
   UInt size = 0;
   for (UInt shift = 0, byte = 0x80; (byte & 0x80) && shift < 21; shift += 7) {
      byte = next_byte(instructions);
      size |= (byte & 0x7f) << shift;
   }
   return 0x204 + 4 * size;
}

static Bool run_instruction(Row* row, Instructions* instructions, UInt code)
{
   if (code < 0x40)
      row->cfa_offset += 4 * code + 4;
   else if (code < 0x80)
      row->cfa_offset -= 4 * (code - 0x40) + 4;
   else if (code < 0x90)
      return pop(row, (code & 0xf) << 12 | next_byte(instructions) << 4);
   else if (code < 0xa0)
      return take_sp_from(row, code & 0xf);
   else if (code < 0xb0)
      return pop(row, ((2U << (code & 7)) - 1) << 4 | (code & 8 ? SET_OF(LR) : 0));
   else if (code == 0xb1)
      return pop(row, next_byte(instructions) & 0xf);
   else if (code == 0xb2)
      row->cfa_offset += read_big_size(instructions);
   // The rest skip floating-point registers. The older way of saving those takes one more word.
   else if (code == 0xb3 || code == 0xc8 || code == 0xc9)
      row->cfa_offset += 8 * (next_byte(instructions) & 0xf) + (code == 0xb3 ? 12 : 8);
   else if ((code & ~7U) == 0xb8 || (code & ~7U) == 0xd0)
      row->cfa_offset += 8 * (code & 7) + (code < 0xc0 ? 12 : 8);
   else
      return False;
   return True;
}

Bool arm_index_find(Memory* memory, const UnwindTables* tables, Addr address, FrameRules* rules)
{
   Addr entry = find_entry(memory, tables, address);
   Instructions instructions;
   if (!entry || !open_instructions(memory, entry, &instructions))
      return False;
   *rules = (FrameRules){.row.cfa_register = SP};
   Row* row = &rules->row;
   for (UInt code; (code = next_byte(&instructions)) != FINISH;)
      if (!run_instruction(row, &instructions, code))
         return False;
   for (UInt number = 0; number <= PC; number++)
      row->saved[number].operand -= row->cfa_offset;
   rules->return_register = row->saved[PC].kind == SAVED_NOWHERE ? LR : PC;
   return !instructions.words.has_failed;
}
