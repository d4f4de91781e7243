// SPDX-License-Identifier: GPL-2.0-or-later
// Counts guest instructions for the clock.

#include "capture/ticks.h"

#include "capture/ir.h"

#include "pub_tool_machine.h"

void ticks_read_thread(ThreadId tid)
{
   VG_(get_shadow_regs_area)(tid, (UChar*)&ledger.clock.instructions, 1, 0, sizeof(ULong));
}

void ticks_resume_thread(ThreadId tid)
{
   VG_(set_shadow_regs_area)(tid, 1, 0, sizeof(ULong), (const UChar*)&ledger.clock.instructions);
   ledger.clock.ms_is_stale = True;
}

IRExpr* ticks_add_to_block(IRSB* block, UInt n_instructions)
{
   if (n_instructions == 0)
      return NULL;
   IRExpr* before = ir_assign(block, IRExpr_Get(TICKS_OFFSET, Ity_I64));
   IRExpr* after = ir_binary(block, Iop_Add64, before, IRExpr_Const(IRConst_U64(n_instructions)));
   addStmtToIRSB(block, IRStmt_Put(TICKS_OFFSET, after));
   return after;
}
