// SPDX-License-Identifier: GPL-2.0-or-later
// amd64 with the System V calling convention. Include platform/cpu.h instead.

#pragma once

#define CPU_PLATFORM "amd64-linux"

#define CPU_OFFSET_IP offsetof(GuestState, guest_RIP)
#define CPU_OFFSET_SP offsetof(GuestState, guest_RSP)
#define CPU_OFFSET_FP offsetof(GuestState, guest_RBP)

// The registers that a helper at a function's entry is declared to change. Valgrind refuses a declaration
// that covers the stack pointer, and VEX assumes the worst about a helper that is given the guest state
// anyway.
#define CPU_OFFSET_REGISTERS offsetof(GuestState, guest_RBP)
#define CPU_REGISTERS_SIZE (11 * sizeof(ULong))

// The vector registers, through which compilers move pointers too.
#define CPU_OFFSET_VECTORS offsetof(GuestState, guest_YMM0)
#define CPU_VECTORS_SIZE (16 * sizeof(U256))

#include "platform/cpu_x86_family.h"

// The layout of Valgrind's UnwindStartRegs.
typedef struct {
   ULong ip, sp, fp;
} UnwindStart;

static inline UnwindStart cpu_unwind_start(const UnwindRegs* regs)
{
   return (UnwindStart){regs->ip, regs->sp, regs->fp};
}

static inline UnwindRegs cpu_current_frame(const GuestState* state)
{
   return (UnwindRegs){state->guest_RIP, state->guest_RSP, state->guest_RBP};
}

// The next three hold at a function's first instruction.

ALWAYS_INLINE UWord* cpu_argument(GuestState* state, UInt index)
{
   switch (index) {
   case 0:
      return (UWord*)&state->guest_RDI;
   case 1:
      return (UWord*)&state->guest_RSI;
   case 2:
      return (UWord*)&state->guest_RDX;
   case 3:
      return (UWord*)&state->guest_RCX;
   case 4:
      return (UWord*)&state->guest_R8;
   case 5:
      return (UWord*)&state->guest_R9;
   default:
      return (UWord*)state->guest_RSP + (index - 5);
   }
}

// The caller's frame, with `ip` inside its call instruction.
ALWAYS_INLINE UnwindRegs cpu_caller_frame(const GuestState* state)
{
   return (UnwindRegs){*(const Addr*)state->guest_RSP - 1, state->guest_RSP + sizeof(Addr), state->guest_RBP};
}

// What a return takes off the stack.
#define CPU_RETURN_POP sizeof(Addr)

// Sets a function's result, and gives the address to return to. Scratch registers are cleared, as real code
// would overwrite them: a pointer left in one would hide a leak.
ALWAYS_INLINE Addr cpu_return(GuestState* state, UWord result)
{
   Addr caller = *(const Addr*)state->guest_RSP;
   state->guest_RAX = result;
   state->guest_RCX = state->guest_RDX = state->guest_RSI = state->guest_RDI = 0;
   state->guest_R8 = state->guest_R9 = state->guest_R10 = state->guest_R11 = 0;
   return caller;
}

// Just after a return.
ALWAYS_INLINE UWord cpu_result(const GuestState* state)
{
   return state->guest_RAX;
}

static inline Addr cpu_context_sp(const struct vki_ucontext* context)
{
   return context->uc_mcontext.rsp;
}
