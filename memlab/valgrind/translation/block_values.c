// SPDX-License-Identifier: GPL-2.0-or-later
// A block is translated just before it first runs, so the thread's registers show what it will work on.

#include "translation/block_values.h"

#include "capture/ir.h"
#include "capture/unwind.h"
#include "core/support/vector.h"
#include "heap/hidden.h"
#include "heap/regions.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"

enum { MAX_OFFSET = 32 << 10, MAX_GUESS_DEPTH = 12 };

typedef struct {
   Sum sum;
   Int index; // of its assignment, or 0: no block starts with one
   Bool is_guessed;
   UWord guess;
} Temp;

static ThreadId thread;
static const IRSB* block;
static VECTOR(Temp) temps;
static VECTOR(Int) stores;

void block_values_begin(ThreadId tid, const IRSB* original)
{
   thread = tid;
   block = original;
   stores.count = 0;
   vector_reserve(&temps, (SizeT)original->tyenv->types_used);
   cpu_fill((Addr)temps.items, 0, original->tyenv->types_used * sizeof(Temp));
}

Sum block_values_sum(const IRExpr* atom)
{
   if (atom->tag != Iex_RdTmp)
      return (Sum){IRTemp_INVALID};
   const Temp* temp = &temps.items[atom->Iex.RdTmp.tmp];
   return temp->index ? temp->sum : (Sum){atom->Iex.RdTmp.tmp};
}

static Sum sum_of(IRTemp temp, const IRExpr* value)
{
   if (value->tag == Iex_RdTmp)
      return block_values_sum(value);
   if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const)
      return (Sum){temp};
   IROp op = value->Iex.Binop.op;
   if (op != CPU_WORD_OP(Add) && op != CPU_WORD_OP(Sub))
      return (Sum){temp};
   Sum sum = block_values_sum(value->Iex.Binop.arg1);
   UWord step = ir_const_word(value->Iex.Binop.arg2->Iex.Const.con);
   UWord offset = sum.offset + (op == CPU_WORD_OP(Add) ? step : -step);
   return offset + MAX_OFFSET < 2UL * MAX_OFFSET ? (Sum){sum.root, (Word)offset} : (Sum){temp};
}

void block_values_follow(Int index)
{
   const IRStmt* statement = block->stmts[index];
   if (statement->tag == Ist_Store) {
      vector_push(&stores, index);
      return;
   }
   IRTemp temp = statement->Ist.WrTmp.tmp;
   temps.items[temp] = (Temp){sum_of(temp, statement->Ist.WrTmp.data), index};
}

const IRExpr* block_values_definition(IRTemp temp)
{
   Int index = temp == IRTemp_INVALID ? 0 : temps.items[temp].index;
   return index ? block->stmts[index]->Ist.WrTmp.data : NULL;
}

UWord block_values_register(Int offset)
{
   UWord value;
   VG_(get_shadow_regs_area)(thread, (UChar*)&value, 0, offset, sizeof value);
   return value;
}

// The load may lie behind a branch that is not taken, so only memory that cannot fault or block is read.
static Bool is_safe_to_read(Addr address, const IRExpr* atom)
{
   if (address % sizeof(UWord) != 0 || !address)
      return False;
   if (regions_run_at(address))
      return !hidden_any();
   if (atom->tag == Iex_Const) { // a global variable
      const NSegment* segment = VG_(am_find_nsegment)(address);
      return segment && segment->hasR && segment->hasW;
   }
   Addr sp = block_values_register(CPU_OFFSET_SP);
   Addr low;
   Addr high;
   unwind_stack_bounds(sp, &low, &high);
   return address < high && address >= low && address - (sp - VG_STACK_REDZONE_SZB) < MAX_OFFSET;
}

static UWord guess(const IRExpr* atom, UInt depth);

static UWord guess_load(const IRExpr* address, Int index, UInt depth)
{
   Sum place = block_values_sum(address);
   for (SizeT i = stores.count; i-- > 0;) {
      const IRStmt* store = block->stmts[stores.items[i]];
      Sum stored = block_values_sum(store->Ist.Store.addr);
      Bool is_same = place.root == IRTemp_INVALID
         ? eqIRAtom(address, store->Ist.Store.addr)
         : stored.root == place.root && stored.offset == place.offset;
      if (is_same && stores.items[i] < index)
         return guess(store->Ist.Store.data, depth);
   }
   Addr at = guess(address, depth);
   return is_safe_to_read(at, address) ? *(const UWord*)at : 0;
}

// An operand that is not known counts as 0. It is mostly an index, and the sum then is the array's address.
static UWord guess_binary(const IRExpr* value, UInt depth)
{
   IROp op = value->Iex.Binop.op;
   if (op != CPU_WORD_OP(Add) && op != CPU_WORD_OP(Sub) && op != CPU_WORD_OP(And))
      return 0;
   UWord left = guess(value->Iex.Binop.arg1, depth);
   UWord right = guess(value->Iex.Binop.arg2, depth);
   if (op == CPU_WORD_OP(And))
      return left & right;
   return op == CPU_WORD_OP(Add) ? left + right : left - right;
}

static UWord guess_value(const IRExpr* value, Int index, UInt depth)
{
   switch (value->tag) {
   case Iex_Get:
      return (SizeT)value->Iex.Get.offset < sizeof(GuestState) ? block_values_register(value->Iex.Get.offset)
                                                               : 0;
   case Iex_Load:
      return guess_load(value->Iex.Load.addr, index, depth);
   case Iex_Binop:
      return guess_binary(value, depth);
   case Iex_ITE:
      return guess(value->Iex.ITE.iftrue, depth);
   case Iex_RdTmp:
   case Iex_Const:
      return guess(value, depth);
   default:
      return 0;
   }
}

static UWord guess(const IRExpr* atom, UInt depth)
{
   if (typeOfIRExpr(block->tyenv, atom) != CPU_WORD_TYPE)
      return 0;
   if (atom->tag == Iex_Const)
      return ir_const_word(atom->Iex.Const.con);
   Temp* temp = &temps.items[atom->Iex.RdTmp.tmp];
   if (temp->index && !temp->is_guessed && depth < MAX_GUESS_DEPTH) {
      temp->guess = temp->sum.root != atom->Iex.RdTmp.tmp && temp->sum.root != IRTemp_INVALID
         ? guess(&(IRExpr){Iex_RdTmp, .Iex.RdTmp.tmp = temp->sum.root}, depth + 1) + temp->sum.offset
         : guess_value(block->stmts[temp->index]->Ist.WrTmp.data, temp->index, depth + 1);
      temp->is_guessed = True;
   }
   return temp->guess;
}

UWord block_values_guess(const IRExpr* atom)
{
   return guess(atom, 0);
}
