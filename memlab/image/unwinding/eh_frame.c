// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the rules for an address in .eh_frame.
//
// Each function has an entry, the FDE, which refers to a part that many share, the CIE. Both hold
// instructions, which change the rules as the address moves through the function.

#include "image/unwinding/rules.h"

// The first three have an operand in their low six bits.
enum {
   OP_ADVANCE = 0x40,
   OP_OFFSET = 0x80,
   OP_RESTORE = 0xc0,
   OP_NOTHING = 0,
   OP_SET_LOCATION,
   OP_ADVANCE_1,
   OP_ADVANCE_2,
   OP_ADVANCE_4,
   OP_OFFSET_EXTENDED,
   OP_RESTORE_EXTENDED,
   OP_UNDEFINED,
   OP_SAME_VALUE,
   OP_REGISTER,
   OP_REMEMBER,
   OP_RECALL,
   OP_CFA,
   OP_CFA_REGISTER,
   OP_CFA_OFFSET,
   OP_CFA_EXPRESSION,
   OP_EXPRESSION,
   OP_OFFSET_SIGNED,
   OP_CFA_SIGNED,
   OP_CFA_OFFSET_SIGNED,
   OP_VALUE_OFFSET,
   OP_VALUE_OFFSET_SIGNED,
   OP_VALUE_EXPRESSION,
   OP_TOGGLE_SIGNING_WITH_PC = 0x2c,
   OP_TOGGLE_SIGNING,
   OP_ARGUMENTS_SIZE,
   OP_OFFSET_NEGATED,
};

enum {
   SORTED_TABLE_ENCODING = 0x3b, // four signed bytes, counted from the header. All linkers write this
   MAX_ENTRY_BYTES = 1 << 22,
   MAX_REMEMBERED = 3, // compilers need one, and this may run on a small stack
};

typedef struct {
   Cursor instructions;
   ULong code_factor;
   Long data_factor;
   UInt address_encoding;
   Bool has_augmentation;
} Cie;

typedef struct {
   Cie cie;
   FrameRules* rules;
   Addr location;
   Row initial;
   Row remembered[MAX_REMEMBERED];
   UInt n_remembered;
} Interpreter;

// The last entry that starts at or before the address, or 0.
static Addr find_fde(Memory* memory, Addr header, Addr address)
{
   Cursor cursor = {memory, header, ~(Addr)0};
   UInt version = cursor_unsigned(&cursor, 1);
   UInt section_encoding = cursor_unsigned(&cursor, 1);
   UInt count_encoding = cursor_unsigned(&cursor, 1);
   if (version != 1 || cursor_unsigned(&cursor, 1) != SORTED_TABLE_ENCODING)
      return 0;
   cursor_encoded(&cursor, section_encoding);
   UInt high = cursor_encoded(&cursor, count_encoding);
   Addr found = 0;
   for (UInt low = 0; low < high;) {
      UInt middle = low + (high - low) / 2;
      Int offsets[2];
      if (!memory->read(memory, cursor.at + (Addr)middle * sizeof offsets, offsets, sizeof offsets))
         return 0;
      if (header + offsets[0] <= address) {
         found = header + offsets[1];
         low = middle + 1;
      } else {
         high = middle;
      }
   }
   return found;
}

// Gives a cursor over what follows the entry's length.
static Cursor open_entry(Memory* memory, Addr entry)
{
   Cursor cursor = {memory, entry, ~(Addr)0};
   ULong length = cursor_unsigned(&cursor, 4);
   if (length > MAX_ENTRY_BYTES)
      cursor_fail(&cursor);
   else
      cursor.end = cursor.at + length;
   return cursor;
}

// Each letter announces one property, whose data follows in the same order.
static void read_augmentation(Cursor letters, Cursor* data, Cie* cie, FrameRules* rules)
{
   for (UInt letter; (letter = cursor_unsigned(&letters, 1));) {
      if (letter == 'R')
         cie->address_encoding = cursor_unsigned(data, 1);
      else if (letter == 'L')
         cursor_skip(data, 1);
      else if (letter == 'P')
         cursor_encoded(data, cursor_unsigned(data, 1) & ENCODING_FORMAT);
      else if (letter == 'S')
         rules->is_signal_frame = True;
   }
}

static Bool read_cie(Memory* memory, Addr entry, Cie* cie, FrameRules* rules)
{
   Cursor cursor = open_entry(memory, entry);
   UInt id = cursor_unsigned(&cursor, 4);
   UInt version = cursor_unsigned(&cursor, 1);
   Cursor letters = cursor;
   UInt first_letter = cursor_unsigned(&letters, 1);
   if (id != 0 || (version != 1 && version != 3) || (first_letter && first_letter != 'z'))
      return False;
   while (cursor_unsigned(&cursor, 1))
      continue;
   *cie = (Cie){.has_augmentation = first_letter != 0};
   cie->code_factor = cursor_uleb(&cursor);
   cie->data_factor = cursor_sleb(&cursor);
   rules->return_register = version == 1 ? cursor_unsigned(&cursor, 1) : cursor_uleb(&cursor);
   if (cie->has_augmentation) {
      ULong length = cursor_uleb(&cursor);
      Cursor data = cursor;
      read_augmentation(letters, &data, cie, rules);
      cursor_skip(&cursor, length);
      cursor.has_failed |= data.has_failed;
   }
   cie->instructions = cursor;
   return !cursor.has_failed && rules->return_register < MAX_REGISTERS;
}

// Vector registers have higher numbers, and no frame is found through them.
static void set_saved(Interpreter* interpreter, ULong number, SavedKind kind, Int operand)
{
   if (number < MAX_REGISTERS)
      interpreter->rules->row.saved[number] = (Saved){operand, kind};
}

static void restore(Interpreter* interpreter, ULong number)
{
   if (number < MAX_REGISTERS)
      interpreter->rules->row.saved[number] = interpreter->initial.saved[number];
}

static Int scaled(const Interpreter* interpreter, ULong factored)
{
   return (Int)(factored * (ULong)interpreter->cie.data_factor);
}

static Int skip_expression(const Interpreter* interpreter, Cursor* cursor)
{
   Int place = (Int)(cursor->at - interpreter->rules->origin);
   cursor_skip(cursor, cursor_uleb(cursor));
   return place;
}

static void run_register_instruction(Interpreter* interpreter, Cursor* cursor, UInt code)
{
   ULong number = cursor_uleb(cursor);
   switch (code) {
   case OP_OFFSET_EXTENDED:
      set_saved(interpreter, number, SAVED_AT_OFFSET, scaled(interpreter, cursor_uleb(cursor)));
      break;
   case OP_OFFSET_SIGNED:
      set_saved(interpreter, number, SAVED_AT_OFFSET, scaled(interpreter, cursor_sleb(cursor)));
      break;
   case OP_OFFSET_NEGATED:
      set_saved(interpreter, number, SAVED_AT_OFFSET, scaled(interpreter, -cursor_uleb(cursor)));
      break;
   case OP_VALUE_OFFSET:
      set_saved(interpreter, number, SAVED_AS_OFFSET, scaled(interpreter, cursor_uleb(cursor)));
      break;
   case OP_VALUE_OFFSET_SIGNED:
      set_saved(interpreter, number, SAVED_AS_OFFSET, scaled(interpreter, cursor_sleb(cursor)));
      break;
   case OP_RESTORE_EXTENDED:
      restore(interpreter, number);
      break;
   case OP_UNDEFINED:
      set_saved(interpreter, number, SAVED_LOST, 0);
      break;
   case OP_SAME_VALUE:
      set_saved(interpreter, number, SAVED_NOWHERE, 0);
      break;
   case OP_REGISTER:
      set_saved(interpreter, number, SAVED_IN_REGISTER, (Int)cursor_uleb(cursor));
      break;
   case OP_EXPRESSION:
      set_saved(interpreter, number, SAVED_AT_EXPRESSION, skip_expression(interpreter, cursor));
      break;
   case OP_VALUE_EXPRESSION:
      set_saved(interpreter, number, SAVED_AS_EXPRESSION, skip_expression(interpreter, cursor));
      break;
   default:
      cursor_fail(cursor);
   }
}

static UInt read_cfa_register(Cursor* cursor)
{
   ULong number = cursor_uleb(cursor);
   if (number < MAX_REGISTERS)
      return number;
   cursor_fail(cursor);
   return 0;
}

static void run_instruction(Interpreter* interpreter, Cursor* cursor, UInt code)
{
   Row* row = &interpreter->rules->row;
   UInt operand = code & 0x3f;
   switch (code >= OP_ADVANCE ? code - operand : code) {
   case OP_ADVANCE:
      interpreter->location += operand * interpreter->cie.code_factor;
      break;
   case OP_ADVANCE_1:
   case OP_ADVANCE_2:
   case OP_ADVANCE_4:
      interpreter->location +=
         cursor_unsigned(cursor, 1U << (code - OP_ADVANCE_1)) * interpreter->cie.code_factor;
      break;
   case OP_SET_LOCATION:
      interpreter->location = cursor_encoded(cursor, interpreter->cie.address_encoding);
      break;
   case OP_OFFSET:
      set_saved(interpreter, operand, SAVED_AT_OFFSET, scaled(interpreter, cursor_uleb(cursor)));
      break;
   case OP_RESTORE:
      restore(interpreter, operand);
      break;
   case OP_REMEMBER:
      if (interpreter->n_remembered == MAX_REMEMBERED)
         cursor_fail(cursor);
      else
         interpreter->remembered[interpreter->n_remembered++] = *row;
      break;
   case OP_RECALL:
      if (interpreter->n_remembered == 0)
         cursor_fail(cursor);
      else
         *row = interpreter->remembered[--interpreter->n_remembered];
      break;
   case OP_CFA:
      row->cfa_register = read_cfa_register(cursor);
      row->cfa_offset = (Int)cursor_uleb(cursor);
      break;
   case OP_CFA_SIGNED:
      row->cfa_register = read_cfa_register(cursor);
      row->cfa_offset = scaled(interpreter, cursor_sleb(cursor));
      break;
   case OP_CFA_REGISTER:
      row->cfa_register = read_cfa_register(cursor);
      break;
   case OP_CFA_OFFSET:
      row->cfa_offset = (Int)cursor_uleb(cursor);
      break;
   case OP_CFA_OFFSET_SIGNED:
      row->cfa_offset = scaled(interpreter, cursor_sleb(cursor));
      break;
   case OP_CFA_EXPRESSION:
      row->cfa_register = CFA_BY_EXPRESSION;
      row->cfa_expression = skip_expression(interpreter, cursor);
      break;
   case OP_ARGUMENTS_SIZE:
      cursor_uleb(cursor);
      break;
   // A signature is masked off every return address, so it does not matter which have one.
   case OP_TOGGLE_SIGNING:
   case OP_TOGGLE_SIGNING_WITH_PC:
   case OP_NOTHING:
      break;
   default:
      run_register_instruction(interpreter, cursor, code);
   }
}

static Bool run_up_to(Interpreter* interpreter, Cursor* cursor, Addr address)
{
   while (cursor->at < cursor->end && interpreter->location <= address)
      run_instruction(interpreter, cursor, cursor_unsigned(cursor, 1));
   return !cursor->has_failed;
}

Bool eh_frame_find(Memory* memory, const UnwindTables* tables, Addr address, FrameRules* rules)
{
   Addr entry = tables->eh_frame_header ? find_fde(memory, tables->eh_frame_header, address) : 0;
   if (!entry)
      return False;
   *rules = (FrameRules){.origin = entry};
   Interpreter interpreter = {.rules = rules};
   Cursor fde = open_entry(memory, entry);
   Addr link = fde.at;
   if (!read_cie(memory, link - cursor_unsigned(&fde, 4), &interpreter.cie, rules))
      return False;
   interpreter.location = cursor_encoded(&fde, interpreter.cie.address_encoding);
   rules->function_end =
      interpreter.location + cursor_encoded(&fde, interpreter.cie.address_encoding & ENCODING_FORMAT);
   if (interpreter.cie.has_augmentation)
      cursor_skip(&fde, cursor_uleb(&fde));
   if (address < interpreter.location || address >= rules->function_end ||
      !run_up_to(&interpreter, &interpreter.cie.instructions, address))
      return False;
   interpreter.initial = rules->row;
   return run_up_to(&interpreter, &fde, address);
}
