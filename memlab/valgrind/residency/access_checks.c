// SPDX-License-Identifier: GPL-2.0-or-later
// Adds a test to each load and store.
//
// Valgrind keeps the registers that unwinding needs up to date at every access, in case it faults.

#include "residency/access_checks.h"

#include "capture/ir.h"
#include "capture/ticks.h"
#include "residency/faults.h"
#include "translation/frame_watch.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"

// Only wide accesses are also tested at their end. The narrow ones that cross into a page are seldom the only
// ones to touch it.
enum { WIDE_ACCESS = 16 };

typedef struct {
   IRSB* block;
   Addr ip;              // of the instruction being copied, or 0 before the first
   const IRExpr* new_sp; // if that instruction has set the stack pointer
   const IRExpr* last_checked;
   PageState last_needed;
} Copy;

// A push has already lowered the stack pointer by `pushed`, which the unwinder does not expect yet.
static void on_fault(GuestState* state, Addr address, Addr ip, SizeT pushed, PageState needed)
{
   ticks_read(state);
   UnwindRegs frame = cpu_current_frame(state);
   frame.ip = ip;
   frame.sp += pushed;
   faults_touch(address, needed, frame);
}

// On 32-bit ARM a helper can take only four arguments.
static void on_read_fault(GuestState* state, Addr address, Addr ip, SizeT pushed)
{
   on_fault(state, address, ip, pushed, PAGE_READ_ONLY);
}

static void on_write_fault(GuestState* state, Addr address, Addr ip, SizeT pushed)
{
   on_fault(state, address, ip, pushed, PAGE_WRITABLE);
}

static void check_byte(const Copy* copy, IRExpr* address, PageState needed, IRExpr* guard, SizeT pushed)
{
   IRSB* block = copy->block;
   IRExpr* shift = IRExpr_Const(IRConst_U8(__builtin_ctzl(VKI_PAGE_SIZE)));
   IRExpr* page = ir_binary(block, CPU_WORD_OP(Shr), address, shift);
   IRExpr* index = ir_binary(block, CPU_WORD_OP(And), page, ir_word(TOUCHED_MAP_SIZE - 1));
   IRExpr* entry = ir_binary(block, CPU_WORD_OP(Add), index, ir_word((UWord)faults_touched_map));
   IRExpr* state = ir_assign(block, IRExpr_Load(Iend_LE, Ity_I8, entry));

   IRDirty* call = unsafeIRDirty_0_N(0, "memlab_untouched",
      VG_(fnptr_to_fnentry)(needed == PAGE_WRITABLE ? on_write_fault : on_read_fault),
         mkIRExprVec_4(IRExpr_GSPTR(), address, ir_word(copy->ip), ir_word(pushed)));
   call->guard = needed == PAGE_WRITABLE
      ? ir_binary(block, Iop_CmpNE8, state, IRExpr_Const(IRConst_U8(PAGE_WRITABLE)))
      : ir_binary(block, Iop_CmpEQ8, state, IRExpr_Const(IRConst_U8(PAGE_ABSENT)));
   if (guard)
      call->guard = ir_binary(block, Iop_And1, call->guard, guard);
   ir_declare_state(call, Ifx_Read, CPU_OFFSET_SP, sizeof(Addr));
   ir_declare_state(call, Ifx_Read, CPU_OFFSET_FP, sizeof(Addr));
   ir_declare_state(call, Ifx_Read, TICKS_OFFSET, sizeof(ULong));
   addStmtToIRSB(block, IRStmt_Dirty(call));
}

// The tool's own additions use constant addresses in its own memory.
static Bool is_tools_own(const IRExpr* address)
{
   const NSegment* segment =
      address->tag == Iex_Const ? VG_(am_find_nsegment)(ir_const_word(address->Iex.Const.con)) : NULL;
   return segment && (segment->kind == SkAnonV || segment->kind == SkFileV);
}

// `guard` is NULL for an access that always happens.
static void check(Copy* copy, IRExpr* address, Int size, PageState needed, IRExpr* guard)
{
   Bool is_checked =
      copy->last_checked && eqIRAtom(address, copy->last_checked) && copy->last_needed >= needed;
   if (!copy->ip || is_tools_own(address) || (size < WIDE_ACCESS && is_checked))
      return;
   copy->last_checked = guard ? NULL : address;
   copy->last_needed = needed;
   check_byte(copy, address, needed, guard, copy->new_sp && eqIRAtom(address, copy->new_sp) ? size : 0);
   if (size >= WIDE_ACCESS)
      check_byte(
         copy, ir_binary(copy->block, CPU_WORD_OP(Add), address, ir_word(size - 1)), needed, guard, 0);
}

// An instruction that changes a value in place faults only once, for writing. `rest` follows its load.
static PageState needed_for_load(const IRExpr* address, IRStmt* const* rest, IRStmt* const* end)
{
   for (; rest < end && (*rest)->tag != Ist_IMark; rest++) {
      const IRExpr* written = (*rest)->tag == Ist_Store ? (*rest)->Ist.Store.addr
         : (*rest)->tag == Ist_CAS                      ? (*rest)->Ist.CAS.details->addr
                                                        : NULL;
      if (written && eqIRAtom(address, written))
         return PAGE_WRITABLE;
   }
   return PAGE_READ_ONLY;
}

static Int size_of(const Copy* copy, const IRExpr* value)
{
   return sizeofIRType(typeOfIRExpr(copy->block->tyenv, value));
}

static void check_statement(Copy* copy, const IRSB* original, Int index)
{
   const IRStmt* statement = original->stmts[index];
   switch (statement->tag) {
   case Ist_IMark:
      copy->ip = statement->Ist.IMark.addr + statement->Ist.IMark.delta;
      copy->new_sp = NULL;
      break;
   case Ist_Put:
      if (statement->Ist.Put.offset == CPU_OFFSET_SP)
         copy->new_sp = statement->Ist.Put.data;
      break;
   case Ist_WrTmp:
      if (statement->Ist.WrTmp.data->tag == Iex_Load) {
         IRExpr* address = statement->Ist.WrTmp.data->Iex.Load.addr;
         check(copy, address, size_of(copy, statement->Ist.WrTmp.data),
            needed_for_load(address, original->stmts + index, original->stmts + original->stmts_used), NULL);
      }
      break;
   case Ist_Store:
      check(copy, statement->Ist.Store.addr, size_of(copy, statement->Ist.Store.data), PAGE_WRITABLE, NULL);
      break;
   case Ist_LoadG:
      check(copy, statement->Ist.LoadG.details->addr, 1, PAGE_READ_ONLY, statement->Ist.LoadG.details->guard);
      break;
   case Ist_StoreG:
      check(
         copy, statement->Ist.StoreG.details->addr, 1, PAGE_WRITABLE, statement->Ist.StoreG.details->guard);
      break;
   case Ist_CAS:
      check(copy, statement->Ist.CAS.details->addr, 1, PAGE_WRITABLE, NULL);
      break;
   case Ist_LLSC:
      // A helper between the load and its store could make that fail for ever.
      if (!statement->Ist.LLSC.storedata)
         check(copy, statement->Ist.LLSC.addr, 1, PAGE_WRITABLE, NULL);
      break;
   case Ist_Dirty:
      if (statement->Ist.Dirty.details->mFx != Ifx_None)
         check(copy, statement->Ist.Dirty.details->mAddr, statement->Ist.Dirty.details->mSize,
            statement->Ist.Dirty.details->mFx == Ifx_Read ? PAGE_READ_ONLY : PAGE_WRITABLE,
            statement->Ist.Dirty.details->guard);
      break;
   default:
      break;
   }
}

IRSB* access_checks_add(const IRSB* original)
{
   Copy copy = {deepCopyIRSBExceptStmts(original)};
   for (Int i = 0; i < original->stmts_used; i++) {
      if (!frame_watch_has_added(original->stmts[i]))
         check_statement(&copy, original, i);
      addStmtToIRSB(copy.block, original->stmts[i]);
   }
   return copy.block;
}
