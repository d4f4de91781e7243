// SPDX-License-Identifier: GPL-2.0-or-later
// Takes writes that nothing reads out of an amd64 block's final IR, which is in tree form.

#include "backend/dead_stores.h"

#if defined(VGA_amd64)

static Bool is_division(IROp op)
{
   return op == Iop_DivModU64to32 || op == Iop_DivModS64to32 || op == Iop_DivModU128to64 ||
      op == Iop_DivModS128to64;
}

// True if it reads the instruction pointer, or can fault and so show it.
static Bool needs_ip(const IRExpr* e)
{
   switch (e->tag) {
   case Iex_Const:
   case Iex_RdTmp:
      return False;
   case Iex_Get:
      return e->Iex.Get.offset == CPU_OFFSET_IP;
   case Iex_GetI:
      return needs_ip(e->Iex.GetI.ix);
   case Iex_Unop:
      return needs_ip(e->Iex.Unop.arg);
   case Iex_Binop:
      return is_division(e->Iex.Binop.op) || needs_ip(e->Iex.Binop.arg1) || needs_ip(e->Iex.Binop.arg2);
   case Iex_ITE:
      return needs_ip(e->Iex.ITE.cond) || needs_ip(e->Iex.ITE.iftrue) || needs_ip(e->Iex.ITE.iffalse);
   case Iex_CCall:
      // The instructions' helpers only compute. The check for modified code reads the guest's memory.
      if (VG_(strncmp)(e->Iex.CCall.cee->name, "amd64g_", 7) != 0)
         return True;
      for (IRExpr** argument = e->Iex.CCall.args; *argument; argument++)
         if (needs_ip(*argument))
            return True;
      return False;
   default:
      return True;
   }
}

static Bool statement_needs_ip(const IRStmt* statement)
{
   switch (statement->tag) {
   case Ist_NoOp:
   case Ist_IMark:
   case Ist_AbiHint:
      return False;
   case Ist_Put:
      return needs_ip(statement->Ist.Put.data);
   case Ist_WrTmp:
      return needs_ip(statement->Ist.WrTmp.data);
   case Ist_Exit:
      return needs_ip(statement->Ist.Exit.guard);
   default:
      return True;
   }
}

// Removes the writes of the instruction pointer that nothing reads. An exit reads none, since it sets its
// own. Gives whether the block needs the value that it was entered with.
static Bool remove_ip_writes(IRSB* block)
{
   Bool is_needed = needs_ip(block->next);
   for (Int i = block->stmts_used; i-- > 0;) {
      const IRStmt* statement = block->stmts[i];
      Bool needs = statement_needs_ip(statement);
      if (statement->tag == Ist_Put && statement->Ist.Put.offset == CPU_OFFSET_IP) {
         if (!is_needed && !needs)
            block->stmts[i] = IRStmt_NoOp();
         is_needed = False;
      }
      is_needed |= needs;
   }
   return is_needed;
}

// VEX keeps the flags as an operation and three operands, and zeroes those that the operation does not use.
// The operations come in groups of four sizes.
enum { OP_ADD = 1, OP_SUB = 5, OP_LOGIC = 17, OP_SHL = 29, OP_SHR = 33, N_OPS = 37, N_SIZES = 4 };
enum {
   OFFSET_OP = offsetof(GuestState, guest_CC_OP),
   OFFSET_SECOND = offsetof(GuestState, guest_CC_DEP2),
   OFFSET_THIRD = offsetof(GuestState, guest_CC_NDEP),
};

static Int knows_flags = -1; // until VEX has been asked

static Bool ignores_operand(ULong op, Int offset)
{
   if (op < OP_ADD || op >= N_OPS)
      return False;
   ULong group = op - (op - OP_ADD) % N_SIZES;
   if (offset == OFFSET_SECOND)
      return group == OP_LOGIC;
   return offset == OFFSET_THIRD &&
      (group == OP_ADD || group == OP_SUB || group == OP_LOGIC || group == OP_SHL || group == OP_SHR);
}

// The numbers above are private to VEX, so ask it whether the operands are really ignored.
static Bool operations_are_as_assumed(void)
{
   static const Int operands[] = {OFFSET_SECOND, OFFSET_THIRD};
   for (ULong op = OP_ADD; op < N_OPS; op++) {
      for (UInt i = 0; i < COUNT_OF(operands); i++) {
         GuestState state = {.guest_CC_OP = op, .guest_DFLAG = 1};
         ULong flags = LibVEX_GuestAMD64_get_rflags(&state);
         *(ULong*)((Addr)&state + operands[i]) = ~0ULL;
         if (ignores_operand(op, operands[i]) && LibVEX_GuestAMD64_get_rflags(&state) != flags)
            return False;
      }
   }
   return True;
}

static void remove_unused_operands(IRSB* block)
{
   ULong op = N_OPS;
   for (Int i = 0; i < block->stmts_used; i++) {
      const IRStmt* statement = block->stmts[i];
      // Forget the operation at the end of each instruction. `inc` writes its third operand before it writes
      // its operation, and that write must not be judged by the previous one.
      if (statement->tag != Ist_Put) {
         op = statement->tag == Ist_WrTmp ? op : N_OPS;
         continue;
      }
      const IRExpr* data = statement->Ist.Put.data;
      Bool is_constant = data->tag == Iex_Const && data->Iex.Const.con->tag == Ico_U64;
      if (statement->Ist.Put.offset == OFFSET_OP)
         op = is_constant ? data->Iex.Const.con->Ico.U64 : N_OPS;
      else if (is_constant && ignores_operand(op, statement->Ist.Put.offset))
         block->stmts[i] = IRStmt_NoOp();
   }
}

static void set_ip_first(IRSB* block, Addr start)
{
   IRStmt* set_ip = IRStmt_Put(CPU_OFFSET_IP, IRExpr_Const(IRConst_U64(start)));
   addStmtToIRSB(block, set_ip);
   VG_(memmove)(block->stmts + 1, block->stmts, (block->stmts_used - 1) * sizeof(IRStmt*));
   block->stmts[0] = set_ip;
}

IRSB* dead_stores_remove(IRSB* block, Addr start)
{
   if (knows_flags < 0)
      knows_flags = operations_are_as_assumed();
   if (knows_flags)
      remove_unused_operands(block);
   if (remove_ip_writes(block))
      set_ip_first(block, start);
   return block;
}

#endif
