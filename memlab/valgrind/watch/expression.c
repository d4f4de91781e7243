// SPDX-License-Identifier: GPL-2.0-or-later
// Computes expressions. No value of the program's can make that fail, other than by `has_failed`.

#include "watch/expression.h"

#include "platform/system.h"

#include "pub_tool_oset.h"
#include "pub_tool_vki.h"

typedef struct {
   ULong keys[MAX_OPERANDS];
   ULong value;
} TableEntry;

static Word compare_keys(const void* key, const void* element)
{
   return VG_(memcmp)(key, element, MAX_OPERANDS * sizeof(ULong));
}

static OSet* entries_of(SpecTable* table)
{
   if (!table->entries)
      table->entries = VG_(OSetGen_Create)(0, compare_keys, VG_(malloc), "memlab.spec_table", VG_(free));
   return table->entries;
}

// NOLINTBEGIN(misc-no-recursion): the parser limits an expression's size
static TableEntry key_of(const Expression* entry, CallValues* call)
{
   TableEntry key = {{0}};
   for (UInt i = 0; i < MAX_OPERANDS; i++)
      key.keys[i] = expression_value(entry->operands[i], call);
   return key;
}

static ULong look_up(const Expression* entry, CallValues* call)
{
   TableEntry key = key_of(entry, call);
   const TableEntry* found = VG_(OSetGen_Lookup)(entries_of(entry->table), &key);
   return found ? found->value : 0;
}

void expression_assign(const Expression* entry, ULong value, CallValues* call)
{
   TableEntry key = key_of(entry, call);
   if (call->has_failed)
      return;
   OSet* entries = entries_of(entry->table);
   TableEntry* node = VG_(OSetGen_Remove)(entries, &key);
   if (node)
      VG_(OSetGen_FreeNode)(entries, node);
   if (value == 0)
      return;
   node = VG_(OSetGen_AllocNode)(entries, sizeof *node);
   *node = key;
   node->value = value;
   VG_(OSetGen_Insert)(entries, node);
}

// Every supported CPU is little-endian.
static ULong read_memory(Addr address, SizeT width, CallValues* call)
{
   ULong value = 0;
   if (system_is_readable(address, width))
      VG_(memcpy)(&value, (const void*)address, width);
   else
      call->has_failed = True;
   return value;
}

static Addr address_of(const SpecVariable* variable, CallValues* call)
{
   Addr address = variable_address(variable);
   call->has_failed |= !address;
   return address;
}

SizeT expression_string_length(Addr string, CallValues* call)
{
   for (Addr at = string;; at++) {
      if ((at == string || at % VKI_PAGE_SIZE == 0) && !system_is_readable(at, 1)) {
         call->has_failed = True;
         return 0;
      }
      if (!*(const HChar*)at)
         return at - string;
   }
}

static ULong combine(Operation operation, ULong left, ULong right)
{
   switch (operation) {
   case OP_EQUAL:
      return left == right;
   case OP_NOT_EQUAL:
      return left != right;
   case OP_LESS:
      return (Long)left < (Long)right;
   case OP_LESS_OR_EQUAL:
      return (Long)left <= (Long)right;
   case OP_GREATER:
      return (Long)left > (Long)right;
   case OP_GREATER_OR_EQUAL:
      return (Long)left >= (Long)right;
   case OP_BIT_OR:
      return left | right;
   case OP_BIT_AND:
      return left & right;
   case OP_SHIFT_LEFT:
      return right < 64 ? left << right : 0;
   case OP_SHIFT_RIGHT:
      return right < 64 ? left >> right : 0;
   case OP_ADD:
      return left + right;
   case OP_SUBTRACT:
      return left - right;
   case OP_MULTIPLY:
      return left * right;
   case OP_DIVIDE:
      return right ? left / right : 0;
   case OP_REMAINDER:
      return right ? left % right : 0;
   case OP_MIN:
      return MIN_OF((Long)left, (Long)right);
   case OP_MAX:
      return MAX_OF((Long)left, (Long)right);
   default:
      VG_(tool_panic)("not a binary operation");
   }
}

static ULong apply(const Expression* expression, ULong first, CallValues* call)
{
   UInt unused_bits = (64 - 8 * expression->value) % 64;
   switch (expression->operation) {
   case OP_READ:
      return read_memory(first, expression->value, call);
   case OP_UNSIGNED:
      return first << unused_bits >> unused_bits;
   case OP_SIGNED:
      return (Long)(first << unused_bits) >> unused_bits;
   case OP_STRING_LENGTH:
      return expression_string_length(first, call);
   case OP_OR:
      return first ? first : expression_value(expression->operands[1], call);
   case OP_AND:
      return first ? expression_value(expression->operands[1], call) : 0;
   default:
      return combine(expression->operation, first, expression_value(expression->operands[1], call));
   }
}

ULong expression_compute(const Expression* expression, CallValues* call)
{
   switch (expression->operation) {
   case OP_NUMBER:
      return expression->value;
   case OP_ARGUMENT:
      return call->arguments[expression->value];
   case OP_RESULT:
      return call->result;
   case OP_INDEX:
      return call->index;
   case OP_THREAD:
      return call->thread;
   case OP_VARIABLE:
      return address_of(expression->variable, call);
   case OP_TABLE:
      return look_up(expression, call);
   default:
      return apply(expression, expression_value(expression->operands[0], call), call);
   }
}
// NOLINTEND(misc-no-recursion)
