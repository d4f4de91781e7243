// SPDX-License-Identifier: GPL-2.0-or-later
// 32-bit x86, which passes arguments on the stack. Include platform/cpu.h instead; cpu_amd64.h explains each
// name.

#pragma once

#define CPU_PLATFORM "x86-linux"

#define CPU_OFFSET_IP offsetof(GuestState, guest_EIP)
#define CPU_OFFSET_SP offsetof(GuestState, guest_ESP)
#define CPU_OFFSET_FP offsetof(GuestState, guest_EBP)

#define CPU_OFFSET_REGISTERS offsetof(GuestState, guest_EAX)
#define CPU_REGISTERS_SIZE (4 * sizeof(UInt))

#define CPU_OFFSET_VECTORS offsetof(GuestState, guest_XMM0)
#define CPU_VECTORS_SIZE (8 * sizeof(U128))

#define CPU_RETURN_POP sizeof(Addr)

#include "platform/cpu_x86_family.h"

typedef struct {
   ULong ip, sp;
   UInt fp;
} UnwindStart;

static inline UnwindStart cpu_unwind_start(const UnwindRegs* regs)
{
   return (UnwindStart){regs->ip, regs->sp, regs->fp};
}

static inline UnwindRegs cpu_current_frame(const GuestState* state)
{
   return (UnwindRegs){state->guest_EIP, state->guest_ESP, state->guest_EBP};
}

ALWAYS_INLINE UWord* cpu_argument(GuestState* state, UInt index)
{
   return (UWord*)state->guest_ESP + index + 1;
}

ALWAYS_INLINE UnwindRegs cpu_caller_frame(const GuestState* state)
{
   return (UnwindRegs){*(const Addr*)state->guest_ESP - 1, state->guest_ESP + sizeof(Addr), state->guest_EBP};
}

ALWAYS_INLINE Addr cpu_return(GuestState* state, UWord result)
{
   state->guest_EAX = result;
   state->guest_ECX = state->guest_EDX = 0;
   return *(const Addr*)state->guest_ESP;
}

ALWAYS_INLINE UWord cpu_result(const GuestState* state)
{
   return state->guest_EAX;
}

static inline Addr cpu_context_sp(const struct vki_ucontext* context)
{
   return context->uc_mcontext.esp;
}
