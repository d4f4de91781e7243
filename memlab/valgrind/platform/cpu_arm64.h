// SPDX-License-Identifier: GPL-2.0-or-later
// arm64 with its standard calling convention. Include platform/cpu.h instead; cpu_amd64.h explains each name.

#pragma once

#define CPU_PLATFORM "arm64-linux"

#define CPU_OFFSET_IP offsetof(GuestState, guest_PC)
#define CPU_OFFSET_SP offsetof(GuestState, guest_XSP)
#define CPU_OFFSET_FP offsetof(GuestState, guest_X29)

#define CPU_OFFSET_REGISTERS offsetof(GuestState, guest_X0)
#define CPU_REGISTERS_SIZE (31 * sizeof(ULong))

#define CPU_OFFSET_VECTORS offsetof(GuestState, guest_Q0)
#define CPU_VECTORS_SIZE (32 * sizeof(U128))

enum { CPU_N_FRAME_POINTERS = 1, CPU_N_ARGUMENT_REGISTERS = 8, CPU_LAST_SCRATCH_REGISTER = 17 };

typedef struct {
   Addr ip, sp, lr, fp;
} UnwindRegs;

typedef struct {
   ULong ip, sp, fp, lr;
} UnwindStart;

#include "platform/cpu_arm_family.h"

static inline UnwindStart cpu_unwind_start(const UnwindRegs* regs)
{
   return (UnwindStart){regs->ip, regs->sp, regs->fp, regs->lr};
}

ALWAYS_INLINE Addr* cpu_frame_pointer(UnwindRegs* regs, UInt index)
{
   return &regs->fp;
}

ALWAYS_INLINE UInt cpu_index_of_fp(const UnwindRegs* regs)
{
   return 0;
}

static inline UnwindRegs cpu_current_frame(const GuestState* state)
{
   return (UnwindRegs){state->guest_PC, state->guest_XSP, state->guest_X30, state->guest_X29};
}

ALWAYS_INLINE UWord* cpu_register(GuestState* state, UInt number)
{
   return (UWord*)((Addr)state + CPU_OFFSET_REGISTERS) + number;
}

ALWAYS_INLINE UWord* cpu_argument(GuestState* state, UInt index)
{
   if (index < CPU_N_ARGUMENT_REGISTERS)
      return cpu_register(state, index);
   return (UWord*)state->guest_XSP + (index - CPU_N_ARGUMENT_REGISTERS);
}

ALWAYS_INLINE UnwindRegs cpu_caller_frame(const GuestState* state)
{
   Addr lr = state->guest_X30;
   return (UnwindRegs){cpu_call_address(lr), state->guest_XSP, lr, state->guest_X29};
}

ALWAYS_INLINE Addr cpu_return(GuestState* state, UWord result)
{
   state->guest_X0 = result;
#pragma GCC unroll 32
   for (UInt number = 1; number <= CPU_LAST_SCRATCH_REGISTER; number++)
      *cpu_register(state, number) = 0;
   return state->guest_X30;
}

ALWAYS_INLINE UWord cpu_result(const GuestState* state)
{
   return state->guest_X0;
}

static inline Addr cpu_context_sp(const struct vki_ucontext* context)
{
   return context->uc_mcontext.sp;
}
