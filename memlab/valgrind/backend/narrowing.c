// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the clean-up that VEX makes after a tool has added its code to a block.
//
// That clean-up copies the whole block, which makes every translation slower. The code that memlab adds does
// not need it. VEX's own code needs only one part: folding the constants that comparisons narrow.

#include "backend/narrowing.h"

static IRExpr* narrowed(IRExpr* expression)
{
   if (expression->tag != Iex_Unop || expression->Iex.Unop.arg->tag != Iex_Const)
      return expression;
   ULong value = expression->Iex.Unop.arg->Iex.Const.con->Ico.U64;
   switch (expression->Iex.Unop.op) {
   case Iop_64to32:
      return IRExpr_Const(IRConst_U32((UInt)value));
   case Iop_64to16:
      return IRExpr_Const(IRConst_U16((UShort)value));
   case Iop_64to8:
      return IRExpr_Const(IRConst_U8((UChar)value));
   default:
      return expression;
   }
}

void narrowing_fold(IRSB* block)
{
   for (Int i = 0; i < block->stmts_used; i++)
      if (block->stmts[i]->tag == Ist_WrTmp)
         block->stmts[i]->Ist.WrTmp.data = narrowed(block->stmts[i]->Ist.WrTmp.data);
}
