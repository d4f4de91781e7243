// SPDX-License-Identifier: GPL-2.0-or-later
// A store calls its helper without a test. VEX's code for a test would take longer than the call.

#include "losses/instrument.h"

#include "capture/ir.h"
#include "losses/counting.h"
#include "losses/departures.h"
#include "losses/trails.h"
#include "platform/registers.h"
#include "translation/frame_watch.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"

typedef struct {
   const IRExpr* value;
   Bool is_from_sp; // the stack pointer, plus a constant
} Temp;

static struct {
   const IRSB* original;
   IRSB* block;
   const IRStmt* mark;
   Bool has_switched_stack; // the stack pointer was set from elsewhere
   VECTOR(Temp) temps;
} now;

static IRType type_of(const IRExpr* atom)
{
   return typeOfIRExpr(now.block->tyenv, atom);
}

static const Temp* temp_of(const IRExpr* atom)
{
   static const Temp unknown;
   return atom->tag == Iex_RdTmp ? &now.temps.items[atom->Iex.RdTmp.tmp] : &unknown;
}

static Bool is_from_sp(const IRExpr* value)
{
   if (value->tag == Iex_Get)
      return value->Iex.Get.offset == CPU_OFFSET_SP;
   if (value->tag != Iex_Binop)
      return temp_of(value)->is_from_sp;
   IROp op = value->Iex.Binop.op;
   return (op == CPU_WORD_OP(Add) || op == CPU_WORD_OP(Sub) || op == CPU_WORD_OP(And)) &&
      temp_of(value->Iex.Binop.arg1)->is_from_sp && value->Iex.Binop.arg2->tag == Iex_Const;
}

static IRExpr* spot(void)
{
   return ir_word((UWord)spot_at(ir_code_address(now.mark), SPOT_STORE));
}

// `guard` may be NULL.
static void add_call(void* helper, IRExpr** arguments, IRExpr* guard)
{
   IRDirty* call = unsafeIRDirty_0_N(0, "memlab_losses", VG_(fnptr_to_fnentry)(helper), arguments);
   if (guard)
      call->guard = guard;
   addStmtToIRSB(now.block, IRStmt_Dirty(call));
}

// A push, or on ARM a function's first store, overwrites no variable.
static Bool moves_sp(Int index)
{
   for (Int step = -1; step <= 1; step += 2) {
      for (Int i = index; i >= 0 && i < now.original->stmts_used; i += step) {
         const IRStmt* statement = now.original->stmts[i];
         if (statement->tag == Ist_IMark)
            break;
         if (statement->tag == Ist_Put && statement->Ist.Put.offset == CPU_OFFSET_SP)
            return True;
      }
   }
   return False;
}

static void add_byte_store(IRExpr* address, const IRExpr* data, IRExpr* guard)
{
   const IRExpr* value = temp_of(data)->value;
   if (value && value->tag == Iex_Load)
      add_call(counting_copy_byte, mkIRExprVec_3(address, value->Iex.Load.addr, spot()), guard);
   else
      add_call(counting_fill_byte, mkIRExprVec_2(address, spot()), guard);
}

// The other features store to their own tables, at a constant address or at an offset from one.
static Bool is_tools_address(const IRExpr* address)
{
   if (address->tag != Iex_Const)
      return False;
   const NSegment* segment = VG_(am_find_nsegment)(ir_const_word(address->Iex.Const.con));
   return segment && (segment->kind == SkAnonV || segment->kind == SkFileV);
}

static void add_store(Int index, IRExpr* address, IRExpr* data, IRExpr* guard)
{
   IRType type = type_of(data);
   UInt size = sizeofIRType(type);
   if (size == 1 && cpu_repeats_byte_stores(now.mark->Ist.IMark.addr, now.mark->Ist.IMark.len))
      add_byte_store(address, data, guard);
   if (size < sizeof(UWord) || type == Ity_F32 || is_tools_address(address))
      return;
   // Without lines, a slot of the frame could not be named anyway.
   Bool is_in_frame = temp_of(address)->is_from_sp;
   if (is_in_frame && (!departures_have_lines() || moves_sp(index)))
      return;
   if (type == CPU_WORD_TYPE) {
      add_call(
         is_in_frame ? counting_store_to_frame : counting_store, mkIRExprVec_3(address, data, spot()), guard);
   } else if (size <= sizeof counting_wide_value) {
      addStmtToIRSB(now.block, IRStmt_Store(Iend_LE, ir_word((UWord)counting_wide_value), data));
      add_call(counting_store_wide, mkIRExprVec_3(address, ir_word(size), spot()), guard);
   }
}

static IRExpr* are_equal(IRTemp old, IRExpr* expected)
{
   return ir_binary(now.block, CPU_WORD_OP(CasCmpEQ), IRExpr_RdTmp(old), expected);
}

static void add_after_swap(const IRCAS* swap)
{
   if (type_of(swap->dataLo) != CPU_WORD_TYPE)
      return;
   IRExpr* has_stored = are_equal(swap->oldLo, swap->expdLo);
   if (swap->dataHi) {
      IRExpr* high = ir_unary(now.block, Iop_1Uto32, are_equal(swap->oldHi, swap->expdHi));
      IRExpr* both = ir_binary(now.block, Iop_And32, ir_unary(now.block, Iop_1Uto32, has_stored), high);
      has_stored = ir_binary(now.block, Iop_CmpNE32, both, IRExpr_Const(IRConst_U32(0)));
      IRExpr* next = ir_binary(now.block, CPU_WORD_OP(Add), swap->addr, ir_word(sizeof(UWord)));
      add_call(counting_exchange, mkIRExprVec_4(next, swap->expdHi, swap->dataHi, spot()), has_stored);
   }
   add_call(counting_exchange, mkIRExprVec_4(swap->addr, swap->expdLo, swap->dataLo, spot()), has_stored);
}

// No helper may run between the two halves of an atomic update, so it comes after the second.
static void add_conditional_store(IRStmt* statement)
{
   IRExpr* address = statement->Ist.LLSC.addr;
   IRExpr* old = ir_assign(now.block, IRExpr_Load(Iend_LE, CPU_WORD_TYPE, address));
   addStmtToIRSB(now.block, statement);
   add_call(counting_exchange, mkIRExprVec_4(address, old, statement->Ist.LLSC.storedata, spot()),
      IRExpr_RdTmp(statement->Ist.LLSC.result));
}

static void add_statement(Int index)
{
   IRStmt* statement = now.original->stmts[index];
   if (statement->tag == Ist_IMark)
      now.mark = statement;
   if (!now.mark || (statement->tag == Ist_Store && frame_watch_has_added(statement))) {
      addStmtToIRSB(now.block, statement);
      return;
   }
   departures_add_before(statement);
   switch (statement->tag) {
   case Ist_WrTmp:
      now.temps.items[statement->Ist.WrTmp.tmp] =
         (Temp){statement->Ist.WrTmp.data, is_from_sp(statement->Ist.WrTmp.data)};
      break;
   case Ist_Put:
      if (statement->Ist.Put.offset == CPU_OFFSET_SP && statement->Ist.Put.data->tag == Iex_RdTmp) {
         Temp* sp = &now.temps.items[statement->Ist.Put.data->Iex.RdTmp.tmp];
         now.has_switched_stack |= !sp->is_from_sp;
         sp->is_from_sp = True;
      }
      break;
   case Ist_Store:
      add_store(index, statement->Ist.Store.addr, statement->Ist.Store.data, NULL);
      break;
   case Ist_StoreG: {
      const IRStoreG* store = statement->Ist.StoreG.details;
      add_store(index, store->addr, store->data, store->guard);
      break;
   }
   case Ist_LLSC:
      if (statement->Ist.LLSC.storedata && type_of(statement->Ist.LLSC.storedata) == CPU_WORD_TYPE) {
         add_conditional_store(statement);
         return;
      }
      break;
   default:
      break;
   }
   addStmtToIRSB(now.block, statement);
   if (statement->tag == Ist_CAS)
      add_after_swap(statement->Ist.CAS.details);
}

// An exception and a longjmp end with a computed jump, after they have set the stack pointer.
static void add_arrival(void)
{
   IRSB* block = now.block;
   Bool is_return = block->jumpkind == Ijk_Ret;
   if (!now.mark ||
      (!is_return &&
         !(block->jumpkind == Ijk_Boring && block->next->tag != Iex_Const && now.has_switched_stack)))
      return;
   IRExpr* sp = ir_get_word(block, CPU_OFFSET_SP);
   IRExpr* alert = ir_assign(block, IRExpr_Load(Iend_LE, CPU_WORD_TYPE, ir_word((UWord)&trails_alert)));
   add_call(trails_arrive, mkIRExprVec_3(block->next, sp, ir_word(is_return ? ir_code_address(now.mark) : 0)),
      ir_binary(block, sizeof(UWord) == 8 ? Iop_CmpLE64U : Iop_CmpLE32U, alert, sp));
}

IRSB* losses_instrument(IRSB* original, Addr start)
{
   now.original = original;
   now.block = deepCopyIRSBExceptStmts(original);
   now.mark = NULL;
   now.has_switched_stack = False;
   vector_reserve(&now.temps, (SizeT)original->tyenv->types_used);
   cpu_fill((Addr)now.temps.items, 0, original->tyenv->types_used * sizeof(Temp));
   departures_begin_block(now.block);
   for (Int index = 0; index < original->stmts_used; index++)
      add_statement(index);
   departures_end_block();
   add_arrival();
   return now.block;
}
