// SPDX-License-Identifier: GPL-2.0-or-later
// Shorthand for adding flat VEX IR to a block.

#pragma once

#include "platform/cpu.h"

static inline IRExpr* ir_word(UWord value)
{
   return IRExpr_Const(CPU_WORD_CONST(value));
}

// Evaluates the expression into a new temporary.
static inline IRExpr* ir_assign(IRSB* block, IRExpr* expression)
{
   IRTemp temp = newIRTemp(block->tyenv, typeOfIRExpr(block->tyenv, expression));
   addStmtToIRSB(block, IRStmt_WrTmp(temp, expression));
   return IRExpr_RdTmp(temp);
}

static inline IRExpr* ir_binary(IRSB* block, IROp op, IRExpr* left, IRExpr* right)
{
   return ir_assign(block, IRExpr_Binop(op, left, right));
}

static inline IRExpr* ir_get_word(IRSB* block, Int offset)
{
   return ir_assign(block, IRExpr_Get(offset, CPU_WORD_TYPE));
}

static inline UWord ir_const_word(const IRConst* constant)
{
   return constant->tag == Ico_U64 ? (UWord)constant->Ico.U64 : constant->Ico.U32;
}

// Tells VEX that a helper uses this part of the guest state.
static inline void ir_declare_state(IRDirty* call, IREffect effect, SizeT offset, SizeT size)
{
   tl_assert(call->nFxState < VEX_N_FXSTATE);
   call->fxState[call->nFxState++] =
      (__typeof__(call->fxState[0])){.fx = effect, .offset = offset, .size = size};
}
