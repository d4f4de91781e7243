// SPDX-License-Identifier: GPL-2.0-or-later
// The inline forms of recorder_push and recorder_pop, and the tests that send the rest to a helper.

#include "callgraph/emit.h"

#include "callgraph/cpu_calls.h"
#include "callgraph/transfers.h"
#include "capture/ir.h"
#include "capture/ticks.h"

#include "pub_tool_machine.h"

#define ADDRESS_OF(variable) ir_word((UWord) & (variable))
#define FIELD(block, pointer, Type, member) offset_by(block, pointer, offsetof(Type, member))

static IRExpr* offset_by(IRSB* block, IRExpr* pointer, Word offset)
{
   if (pointer->tag == Iex_Const)
      return ir_word(ir_const_word(pointer->Iex.Const.con) + offset);
   return offset ? ir_binary(block, CPU_WORD_OP(Add), pointer, ir_word(offset)) : pointer;
}

static IRExpr* load_word(IRSB* block, IRExpr* address)
{
   return ir_assign(block, IRExpr_Load(Iend_LE, CPU_WORD_TYPE, address));
}

static IRExpr* load_count(IRSB* block, IRExpr* address)
{
   return ir_assign(block, IRExpr_Load(Iend_LE, Ity_I64, address));
}

static void store(IRSB* block, IRExpr* address, IRExpr* value)
{
   addStmtToIRSB(block, IRStmt_Store(Iend_LE, address, value));
}

static void change_count(IRSB* block, IRExpr* address, IROp op, IRExpr* amount)
{
   store(block, address, ir_binary(block, op, load_count(block, address), amount));
}

static IRExpr* mask_of(Emitter* emitter)
{
   if (!emitter->mask)
      emitter->mask = load_count(emitter->block, ADDRESS_OF(recorder.mask));
   return emitter->mask;
}

static IRExpr* clock_of(Emitter* emitter)
{
   IRSB* block = emitter->block;
   if (!emitter->ticks)
      emitter->ticks = ir_assign(block, IRExpr_Get(TICKS_OFFSET, Ity_I64));
   IRExpr* collected = ir_binary(block, Iop_And64, emitter->ticks, mask_of(emitter));
   return ir_binary(block, Iop_Add64, collected, load_count(block, ADDRESS_OF(recorder.offset)));
}

static void call_helper(Emitter* emitter, void* helper, IRExpr** arguments, IRExpr* guard)
{
   IRDirty* call = unsafeIRDirty_0_N(0, "memlab_calls", VG_(fnptr_to_fnentry)(helper), arguments);
   if (guard)
      call->guard = guard;
   if (arguments[0] && arguments[0]->tag == Iex_GSPTR) {
      ir_declare_state(call, Ifx_Read, CPU_OFFSET_SP, sizeof(Addr));
      ir_declare_state(call, Ifx_Read, TICKS_OFFSET, sizeof(ULong));
   }
   call->mFx = Ifx_Modify;
   call->mAddr = ADDRESS_OF(recorder);
   call->mSize = sizeof recorder;
   addStmtToIRSB(emitter->block, IRStmt_Dirty(call));
   emitter->mask = emitter->ticks = NULL;
}

static void call_transfer(Emitter* emitter, void* helper, const void* record, IRExpr* target, IRExpr* guard)
{
   call_helper(emitter, helper, mkIRExprVec_3(IRExpr_GSPTR(), ir_word((UWord)record), target), guard);
}

void emit_room_check(Emitter* emitter)
{
   IRSB* block = emitter->block;
   IRExpr* limit = load_word(block, ADDRESS_OF(recorder.limit));
   IRExpr* is_full =
      ir_binary(block, CPU_WORD_UNSIGNED_OP(CmpLE), limit, load_word(block, ADDRESS_OF(recorder.top)));
   call_helper(emitter, recorder_make_room, mkIRExprVec_0(), is_full);
}

void emit_count(Emitter* emitter, Stretch* stretch, UInt n_instructions)
{
   emitter->ticks = ticks_add_to_block(emitter->block, n_instructions);
   if (stretch)
      change_count(emitter->block, ADDRESS_OF(stretch->runs.value), Iop_Sub64, mask_of(emitter));
}

// A site remembers its last target, which for most is the only one.
static IRExpr* edge_of_computed_call(Emitter* emitter, CallSite* site, IRExpr* target)
{
   IRSB* block = emitter->block;
   IRExpr* is_other =
      ir_binary(block, CPU_WORD_OP(CmpNE), target, load_word(block, ADDRESS_OF(site->last_target)));
   call_helper(emitter, counters_find_edge, mkIRExprVec_2(ir_word((UWord)site), target), is_other);
   return load_word(block, ADDRESS_OF(site->last_edge));
}

void emit_call(Emitter* emitter, CallSite* site, IRExpr* target)
{
   IRSB* block = emitter->block;
   Edge* known = target->tag == Iex_Const ? counters_edge(site, ir_const_word(target->Iex.Const.con)) : NULL;
   IRExpr* edge = known ? ir_word((UWord)known) : edge_of_computed_call(emitter, site, target);

   IRExpr* call = offset_by(block, load_word(block, ADDRESS_OF(recorder.top)), sizeof(OpenCall));
   store(block, ADDRESS_OF(recorder.top), call);
   store(block, FIELD(block, call, OpenCall, edge), edge);
   store(block, FIELD(block, call, OpenCall, sp),
      offset_by(block, ir_get_word(block, CPU_OFFSET_SP), CPU_RETURN_POP));
   IRExpr* now = clock_of(emitter);
   store(block, FIELD(block, call, OpenCall, start), now);
   store(block, FIELD(block, call, OpenCall, is_counted), mask_of(emitter));
   store(block, FIELD(block, call, OpenCall, path), ir_word(0));
   change_count(block, FIELD(block, edge, Edge, calls.value), Iop_Sub64, mask_of(emitter));

   if (known ? known->toggles : emitter->has_toggles) {
      IRExpr* quick_return = load_word(block, FIELD(block, edge, Edge, quick_return));
      IRExpr* toggles = ir_binary(block, CPU_WORD_OP(CmpEQ), quick_return, ir_word(0));
      call_helper(emitter, transfer_toggled_call, mkIRExprVec_1(IRExpr_GSPTR()), toggles);
   }
}

static IRExpr* is_unusual_return(IRSB* block, IRExpr* target)
{
   IRExpr* call = load_word(block, ADDRESS_OF(recorder.top));
   IRExpr* edge = load_word(block, FIELD(block, call, OpenCall, edge));
   IRExpr* address = load_word(block, FIELD(block, edge, Edge, quick_return));
   IRExpr* sp = load_word(block, FIELD(block, call, OpenCall, sp));
   IRExpr* differences =
      ir_binary(block, CPU_WORD_OP(Or), ir_binary(block, CPU_WORD_OP(Xor), target, address),
         ir_binary(block, CPU_WORD_OP(Xor), ir_get_word(block, CPU_OFFSET_SP), sp));
   return ir_binary(block, CPU_WORD_OP(CmpNE), differences, ir_word(0));
}

void emit_return(Emitter* emitter, CallSite* site, IRExpr* target)
{
   IRSB* block = emitter->block;
   call_transfer(emitter, transfer_return, site, target, is_unusual_return(block, target));

   IRExpr* call = load_word(block, ADDRESS_OF(recorder.top));
   IRExpr* edge = load_word(block, FIELD(block, call, OpenCall, edge));
   IRExpr* now = clock_of(emitter);
   IRExpr* cost = ir_binary(block, Iop_Sub64, now, load_count(block, FIELD(block, call, OpenCall, start)));
   change_count(block, FIELD(block, edge, Edge, instructions.value), Iop_Add64, cost);
   store(block, ADDRESS_OF(recorder.top), offset_by(block, call, -(Word)sizeof(OpenCall)));
}

void emit_computed_jump(Emitter* emitter, CallSite* site, IRExpr* target)
{
   const Function* function = site->caller;
   IRExpr* may_leave = NULL;
   if (function->size > 0) {
      IRExpr* offset = offset_by(emitter->block, target, -(Word)(function->start + 1));
      may_leave = ir_binary(emitter->block, CPU_WORD_UNSIGNED_OP(CmpLE), ir_word(function->size - 1), offset);
   }
   call_transfer(emitter, transfer_computed_jump, site, target, may_leave);
}

void emit_jump(Emitter* emitter, CallSite* site, Addr target, IRExpr* guard)
{
   call_transfer(emitter, transfer_jump, counters_edge(site, target), ir_word(target), guard);
}
