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

static inline IRExpr* ir_unary(IRSB* block, IROp op, IRExpr* operand)
{
   return ir_assign(block, IRExpr_Unop(op, operand));
}

// Applies a 32-bit operation to each half of two 64-bit values.
static inline IRExpr* ir_by_halves(IRSB* block, IROp op, IRExpr* left, IRExpr* right)
{
   IRExpr* halves[2];
   for (UInt i = 0; i < COUNT_OF(halves); i++) {
      IROp half = i == 0 ? Iop_64HIto32 : Iop_64to32;
      halves[i] =
         ir_assign(block, IRExpr_Binop(op, ir_unary(block, half, left), ir_unary(block, half, right)));
   }
   return ir_assign(block, IRExpr_Binop(Iop_32HLto64, halves[0], halves[1]));
}

static inline IRExpr* ir_binary(IRSB* block, IROp op, IRExpr* left, IRExpr* right)
{
   if (!CPU_COMPARES_BYTES && (op == Iop_CmpEQ8 || op == Iop_CmpNE8)) {
      left = ir_unary(block, CPU_WORD_OP(8Uto), left);
      right = ir_unary(block, CPU_WORD_OP(8Uto), right);
      op = op == Iop_CmpEQ8 ? CPU_WORD_OP(CmpEQ) : CPU_WORD_OP(CmpNE);
   }
   // VEX's back end for 32-bit ARM lacks these two.
   Bool is_arm32 = CPU_HAS_LINK_REGISTER && sizeof(Addr) == 4;
   if (is_arm32 && op == Iop_And64)
      return ir_by_halves(block, Iop_And32, left, right);
   if (is_arm32 && op == Iop_Sub64) {
      IRExpr* inverse = ir_by_halves(block, Iop_Xor32, right, IRExpr_Const(IRConst_U64(~0ULL)));
      right = ir_assign(block, IRExpr_Binop(Iop_Add64, inverse, IRExpr_Const(IRConst_U64(1))));
      op = Iop_Add64;
   }
   return ir_assign(block, IRExpr_Binop(op, left, right));
}

// An instruction's address as jumps and symbols have it, which is odd in Thumb code.
static inline Addr ir_code_address(const IRStmt* mark)
{
   return mark->Ist.IMark.addr + mark->Ist.IMark.delta;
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
