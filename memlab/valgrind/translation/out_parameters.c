// SPDX-License-Identifier: GPL-2.0-or-later
// The calling code is translated just before it first runs, and its values then show whether it passes an
// address on the stack.

#include "translation/out_parameters.h"

#include "capture/ir.h"
#include "capture/stale_slots.h"
#include "core/support/word_map.h"
#include "platform/internals.h"
#include "platform/range_map.h"
#include "translation/block_values.h"

#include "pub_tool_debuginfo.h"

// How far from its start a function's code is looked at. Without a symbol, this takes in its neighbours too.
enum { NAMED_REACH = 2048, NAMELESS_REACH = 128 };

static RangeMap undecided; // stores and calls that had nothing to do with a stack when they were translated
static WordMap decided;    // those that have been translated again

static void remember(Addr ip)
{
   if (!word_map_get(&decided, ip) && !range_map_find(&undecided, ip))
      range_map_set(&undecided, ip, ip + 1, 0);
}

Bool out_parameters_may_reach_stack(Addr ip)
{
   remember(ip);
   return word_map_get(&decided, ip);
}

static Bool is_in_function(Addr ip, Addr function)
{
   PtrdiffT offset;
   return VG_(get_inst_offset_in_function)(
      VG_(current_DiEpoch)(), ip, &offset) ? ip - offset == function : ip - function < NAMELESS_REACH;
}

// The function's own calls are translated again too, which shows whether they pass the address on.
static void translate_again(Addr function)
{
   for (const Range* next; (next = range_map_next(&undecided, function));) {
      Addr ip = next->start;
      if (ip - function >= NAMED_REACH || !is_in_function(ip, function))
         return;
      range_map_cut(&undecided, ip, ip + 1, NULL, NULL);
      *word_map_slot(&decided, ip) = True;
      VG_(discard_translations)(ip, 1, "memlab");
   }
}

static Bool is_near_stack_pointer(Addr address)
{
   return address - (block_values_register(CPU_OFFSET_SP) - STALE_TABLE_MARGIN) < STALE_STACK_SIZE;
}

// If the block does not set the register, it may be passing on an argument of its own.
static Bool has_stack_address_in(const IRSB* block, Int offset, Bool may_pass_on)
{
   Bool is_set = False;
   for (Int i = 0; i < block->stmts_used; i++) {
      const IRStmt* statement = block->stmts[i];
      if (statement->tag != Ist_Put || statement->Ist.Put.offset != offset)
         continue;
      if (is_near_stack_pointer(block_values_guess(statement->Ist.Put.data)))
         return True;
      is_set = True;
   }
   return may_pass_on && !is_set && is_near_stack_pointer(block_values_register(offset));
}

static Bool stores_stack_address(const IRSB* block)
{
   for (Int i = 0; i < block->stmts_used; i++)
      if (block->stmts[i]->tag == Ist_Store &&
         is_near_stack_pointer(block_values_guess(block->stmts[i]->Ist.Store.data)))
         return True;
   return False;
}

static Bool passes_stack_address(const IRSB* block)
{
   // Most functions have at most two arguments, so the other registers often hold leftovers.
   enum { N_CHECKED = 4, N_PASSED_ON = 2 };
   static GuestState state;
   for (UInt i = 0; i < N_CHECKED; i++) {
      Addr offset = (Addr)cpu_argument(&state, i) - (Addr)&state;
      if (offset >= sizeof state) // as on x86, where arguments are on the stack
         return stores_stack_address(block);
      if (has_stack_address_in(block, (Int)offset, i < N_PASSED_ON))
         return True;
   }
   return False;
}

// A call keeps the address of the next instruction, on the stack or in a register.
static Bool saves_address(const IRStmt* statement, Addr address)
{
   const IRExpr* data = NULL;
   if (statement->tag == Ist_Store)
      data = statement->Ist.Store.data;
   else if (statement->tag == Ist_Put && CPU_HAS_LINK_REGISTER)
      data = statement->Ist.Put.data;
   return data && data->tag == Iex_Const &&
      data->Iex.Const.con->tag == (sizeof(Addr) == 8 ? Ico_U64 : Ico_U32) &&
      ir_const_word(data->Iex.Const.con) == address;
}

// A jump to the start of a function is a call too.
static void follow_jump(const IRSB* block, Addr ip, Addr target, Bool is_call)
{
   PtrdiffT offset;
   if (!is_call &&
      !(VG_(get_inst_offset_in_function)(VG_(current_DiEpoch)(), target, &offset) && offset == 0))
      return;
   if (passes_stack_address(block))
      translate_again(target);
   else
      remember(ip);
}

// Valgrind may go on into the called function within one block.
void out_parameters_end_block(const IRSB* original)
{
   Addr ip = 0;
   Addr next_ip = 0;
   Bool is_call = False;
   for (Int i = 0; i < original->stmts_used; i++) {
      const IRStmt* statement = original->stmts[i];
      if (statement->tag != Ist_IMark) {
         is_call |= saves_address(statement, next_ip);
         continue;
      }
      if (ip && statement->Ist.IMark.addr != next_ip)
         follow_jump(original, ip, statement->Ist.IMark.addr, is_call);
      ip = statement->Ist.IMark.addr;
      next_ip = ip + statement->Ist.IMark.len;
      is_call = False;
   }
   if (original->jumpkind == Ijk_Call || original->jumpkind == Ijk_Boring)
      follow_jump(original, ip, block_values_guess(original->next), original->jumpkind == Ijk_Call);
}
