// SPDX-License-Identifier: GPL-2.0-or-later
// Clears stale heap pointers out of new stack frames.
//
// Each place that lowers the stack pointer without filling the space has a budget. While that lasts, a helper
// clears the new frame; after that the cost is one test. Frames that are live at a leak search mostly belong
// to functions that are called rarely. Budgets are refilled now and then, so that holds in a long run too.
//
// Clearing a live word would corrupt the program. The 128 bytes below the old stack pointer, amd64's red
// zone, are therefore left alone unless they are known to be dead: at a function's entry or after a push.
// Other CPUs have no red zone, but VEX may show the store of a push before its change of the stack pointer.

#include "capture/frame_clearing.h"

#include "capture/ir.h"
#include "capture/objects.h"
#include "capture/stacks.h"
#include "capture/unwind.h"
#include "heap/allocator.h"
#include "heap/clock.h"
#include "heap/pools.h"
#include "platform/internals.h"

#include "pub_tool_machine.h"

enum {
   RED_ZONE = VG_STACK_REDZONE_SZB,
   BUDGET = 255,
   BUDGETS_PER_PAGE = 4096,
   REFILL_INSTRUCTIONS = 1 << 30,
   MAX_FRAME = 8 << 20, // a bigger step is a switch to another stack
   NEAR_BYTES = 1024,   // without symbols, code this close counts as one function
};

// What a temporary of the block being translated is known to hold.
typedef struct {
   UInt base; // equal to `analysis.base` if it is the stack pointer plus `offset`
   Long offset;
   IRExpr* lowered; // or: the stack pointer from which it was lowered by an unknown amount
   Bool is_alloca;
} TempInfo;

static struct {
   VECTOR(TempInfo) temps;
   UInt base;
   Long sp_offset;
   Long lowest_stored; // without a red zone: the offset of a store below sp, or else sp_offset
   Bool red_zone_is_dead;
   Bool has_pushed;   // in this block
   Bool is_untouched; // no store and no change of sp since the function's entry
   Addr ip;
   Addr next_ip;
} analysis;

static Bool is_on;
static VECTOR(UChar*) budget_pages;
static UInt n_budgets;
static ULong next_refill = REFILL_INSTRUCTIONS;

// Blocks that a function reaches before it has touched the stack.
static WordMap untouched_blocks;
static WordMap red_zone_users;

static void forget_code(Addr start, Addr end)
{
   word_map_remove_range(&untouched_blocks, start, end);
   word_map_remove_range(&red_zone_users, start, end);
}

void frame_clearing_start(void)
{
   is_on = SET_HAS(options.remedies, REMEDY_CLEAR_FRAMES);
   objects_subscribe(NULL, forget_code);
}

void frame_clearing_tick(void)
{
   if (clock_now.instructions < next_refill)
      return;
   next_refill = clock_now.instructions + REFILL_INSTRUCTIONS;
   vector_for_each (page, &budget_pages)
      cpu_fill((Addr)*page, BUDGET, BUDGETS_PER_PAGE);
}

static UChar* new_budget(void)
{
   if (n_budgets % BUDGETS_PER_PAGE == 0)
      vector_push(&budget_pages,
         VG_(memset)(VG_(malloc)("memlab.budgets", BUDGETS_PER_PAGE), BUDGET, BUDGETS_PER_PAGE));
   return budget_pages.items[budget_pages.count - 1] + n_budgets++ % BUDGETS_PER_PAGE;
}

void frame_clearing_clear(Addr start, Addr end)
{
   if (!is_on)
      return;
   Addr low;
   Addr high;
   unwind_stack_bounds(end - 1, &low, &high);
   if (!high)
      return;
   start = MAX_OF(MAX_OF(start, low), stacks_floor(end - 1));
   // Other words are left as they are, for a program that reads what it never wrote.
   for (UWord* word = (UWord*)VG_ROUNDUP(start, sizeof(UWord)); word + 1 <= (UWord*)end; word++)
      if (*word && (pools_were_used || regions_run_at(*word)))
         *word = 0;
}

static void clear_frame(Addr new_sp, Addr end, UChar* budget)
{
   Addr start = new_sp - RED_ZONE;
   if (end - start > MAX_FRAME) {
      (*budget)--;
      return;
   }
   // A big frame uses up the budget sooner.
   *budget -= MIN_OF(*budget, 1 + MIN_OF((end - start) / 4096, BUDGET / 16));
   frame_clearing_clear(start, end);
}

static void add_clearing(IRSB* block, IRExpr* new_sp, IRExpr* end)
{
   IRExpr* budget = ir_word((UWord)new_budget());
   IRExpr* left = ir_assign(block, IRExpr_Load(Iend_LE, Ity_I8, budget));
   IRDirty* call = unsafeIRDirty_0_N(
      0, "clear_frame", VG_(fnptr_to_fnentry)(clear_frame), mkIRExprVec_3(new_sp, end, budget));
   call->guard = ir_binary(block, Iop_CmpNE8, left, IRExpr_Const(IRConst_U8(0)));
   addStmtToIRSB(block, IRStmt_Dirty(call));
}

static IRExpr* plus(IRSB* block, IRExpr* address, Long offset)
{
   return offset ? ir_binary(block, CPU_WORD_OP(Add), address, ir_word((UWord)offset)) : address;
}

// NULL unless the atom is the stack pointer plus a known offset.
static const TempInfo* relative_to_sp(const IRExpr* atom)
{
   const TempInfo* info = atom->tag == Iex_RdTmp ? &analysis.temps.items[atom->Iex.RdTmp.tmp] : NULL;
   return info && info->base == analysis.base && !info->lowered ? info : NULL;
}

static void follow_assignment(TempInfo* result, const IRExpr* value)
{
   if (value->tag == Iex_Get && value->Iex.Get.offset == CPU_OFFSET_SP &&
      value->Iex.Get.ty == CPU_WORD_TYPE) {
      *result = (TempInfo){analysis.base, analysis.sp_offset};
   } else if (value->tag == Iex_RdTmp) {
      *result = analysis.temps.items[value->Iex.RdTmp.tmp];
   } else if (value->tag == Iex_Binop && value->Iex.Binop.arg1->tag == Iex_RdTmp) {
      IROp op = value->Iex.Binop.op;
      const TempInfo* source = &analysis.temps.items[value->Iex.Binop.arg1->Iex.RdTmp.tmp];
      const IRExpr* amount = value->Iex.Binop.arg2;
      Bool is_step = op == CPU_WORD_OP(Add) || op == CPU_WORD_OP(Sub);
      if (source->base != analysis.base || (!is_step && op != CPU_WORD_OP(And)))
         return;
      if (source->lowered) {
         *result = *source;
      } else if (is_step && amount->tag == Iex_Const) {
         Long step = (Word)ir_const_word(amount->Iex.Const.con);
         *result = (TempInfo){analysis.base, source->offset + (op == CPU_WORD_OP(Add) ? step : -step)};
      } else if (op != CPU_WORD_OP(Add)) {
         *result = (TempInfo){analysis.base, source->offset, value->Iex.Binop.arg1, is_step};
      }
   }
}

// The bytes that this instruction goes on to store at the new stack pointer, as a push or a call does.
static Long bytes_pushed(const IRSB* original, Int index, const IRExpr* new_sp)
{
   Long bytes = 0;
   for (Int i = index + 1; i < original->stmts_used && original->stmts[i]->tag != Ist_IMark; i++) {
      const IRStmt* statement = original->stmts[i];
      // An ARM instruction can push many registers.
      if (statement->tag == Ist_Store &&
         (CPU_HAS_LINK_REGISTER || eqIRAtom(statement->Ist.Store.addr, new_sp)))
         bytes += sizeofIRType(typeOfIRExpr(original->tyenv, statement->Ist.Store.data));
   }
   return bytes;
}

static void follow_new_sp(IRSB* block, const IRSB* original, Int index, IRExpr* new_sp)
{
   analysis.is_untouched = False;
   const TempInfo* known = relative_to_sp(new_sp);
   if (known) {
      Long growth = analysis.lowest_stored - known->offset;
      Long pushed = bytes_pushed(original, index, new_sp);
      if (is_on && growth > pushed)
         add_clearing(
            block, new_sp, plus(block, new_sp, growth - (analysis.red_zone_is_dead ? 0 : RED_ZONE)));
      analysis.red_zone_is_dead = growth > 0 && (analysis.red_zone_is_dead || growth == pushed);
      analysis.has_pushed = growth > 0 && (analysis.has_pushed || growth == pushed);
      analysis.sp_offset = analysis.lowest_stored = known->offset;
      return;
   }
   TempInfo* info = new_sp->tag == Iex_RdTmp ? &analysis.temps.items[new_sp->Iex.RdTmp.tmp] : NULL;
   if (is_on && info && info->base == analysis.base) {
      // No compiler uses the red zone in a function that calls alloca.
      Long spared = analysis.red_zone_is_dead || info->is_alloca ? 0 : RED_ZONE;
      add_clearing(block, new_sp, plus(block, info->lowered, analysis.lowest_stored - info->offset - spared));
   } else {
      analysis.red_zone_is_dead = False;
   }
   analysis.base++;
   analysis.sp_offset = analysis.lowest_stored = 0;
   if (info)
      *info = (TempInfo){analysis.base, 0};
}

static void follow_store(IRSB* block, IRExpr* address)
{
   const TempInfo* known = relative_to_sp(address);
   analysis.is_untouched = False;
   if (known && known->offset >= analysis.sp_offset)
      return;
   if (known && RED_ZONE == 0)
      analysis.lowest_stored = MIN_OF(analysis.lowest_stored, known->offset);
   if (known && RED_ZONE > 0) {
      *word_map_slot(&red_zone_users, analysis.ip) = True;
      // A leaf function may reach even its entry again in a loop, with its red zone in use by then.
      if (is_on && analysis.red_zone_is_dead && analysis.has_pushed) {
         IRExpr* sp = plus(block, address, analysis.sp_offset - known->offset);
         add_clearing(block, sp, sp);
      }
   }
   analysis.red_zone_is_dead = False;
}

// 0 where there is no symbol.
static Addr function_start(Addr ip)
{
   PtrdiffT offset;
   return VG_(get_inst_offset_in_function)(VG_(current_DiEpoch)(), ip, &offset) ? ip - offset : 0;
}

static void follow_instruction(Addr ip, UInt length)
{
   // Only the start of a block, or the target of a jump that VEX has followed, can be a function's entry.
   if (RED_ZONE > 0 && ip != analysis.next_ip &&
      (word_map_get(&untouched_blocks, ip) || function_start(ip) == ip))
      analysis.red_zone_is_dead = analysis.is_untouched = True;
   analysis.ip = ip;
   analysis.next_ip = ip + length;
}

static void note_untouched_target(const IRConst* target)
{
   if (RED_ZONE > 0 && ir_const_word(target))
      *word_map_slot(&untouched_blocks, ir_const_word(target)) = True;
}

void frame_clearing_begin_block(const IRSB* original)
{
   SizeT n_temps = original->tyenv->types_used;
   vector_reserve(&analysis.temps, n_temps);
   cpu_fill((Addr)analysis.temps.items, 0, n_temps * sizeof(TempInfo));
   analysis.base = 1;
   analysis.sp_offset = analysis.lowest_stored = 0;
   analysis.next_ip = 0;
   analysis.has_pushed = False;
   analysis.red_zone_is_dead = analysis.is_untouched = False;
}

void frame_clearing_add_before(IRSB* block, const IRSB* original, Int index)
{
   const IRStmt* statement = original->stmts[index];
   switch (statement->tag) {
   case Ist_IMark:
      follow_instruction(statement->Ist.IMark.addr, statement->Ist.IMark.len);
      break;
   case Ist_WrTmp:
      follow_assignment(&analysis.temps.items[statement->Ist.WrTmp.tmp], statement->Ist.WrTmp.data);
      break;
   case Ist_Put:
      if (statement->Ist.Put.offset == CPU_OFFSET_SP)
         follow_new_sp(block, original, index, statement->Ist.Put.data);
      break;
   case Ist_Store:
      follow_store(block, statement->Ist.Store.addr);
      break;
   case Ist_StoreG:
      follow_store(block, statement->Ist.StoreG.details->addr);
      analysis.red_zone_is_dead = False;
      break;
   case Ist_Exit:
      if (analysis.is_untouched && statement->Ist.Exit.jk == Ijk_Boring)
         note_untouched_target(statement->Ist.Exit.dst);
      break;
   case Ist_CAS:
   case Ist_LLSC:
   case Ist_Dirty:
      analysis.red_zone_is_dead = analysis.is_untouched = False;
      break;
   default:
      break;
   }
}

void frame_clearing_end_block(const IRSB* original)
{
   if (original->next->tag == Iex_Const &&
      (original->jumpkind == Ijk_Call || (original->jumpkind == Ijk_Boring && analysis.is_untouched)))
      note_untouched_target(original->next->Iex.Const.con);
}

Bool frame_clearing_may_use_red_zone(Addr ip)
{
   Addr function = function_start(ip);
   Addr first = function ? function : ip - NEAR_BYTES;
   for (SizeT i = 0; i < red_zone_users.capacity; i++) {
      // The store may come after `ip`, in a loop.
      Addr user = red_zone_users.entries[i].key;
      if (user >= first && user < ip + NEAR_BYTES && function_start(user) == function)
         return True;
   }
   return False;
}
