// SPDX-License-Identifier: GPL-2.0-or-later
// 32-bit ARM, in ARM and Thumb code. Include platform/cpu.h instead; cpu_amd64.h explains each name.
//
// The address of Thumb code is odd in the program counter, in a return address and in Valgrind's symbols.

#pragma once

#define CPU_PLATFORM "arm-linux"

#define CPU_OFFSET_IP offsetof(GuestState, guest_R15T)
#define CPU_OFFSET_SP offsetof(GuestState, guest_R13)
#define CPU_OFFSET_FP offsetof(GuestState, guest_R7)

#define CPU_OFFSET_REGISTERS offsetof(GuestState, guest_R0)
#define CPU_REGISTERS_SIZE (13 * sizeof(UInt))

#define CPU_OFFSET_VECTORS offsetof(GuestState, guest_D0)
#define CPU_VECTORS_SIZE (32 * sizeof(ULong))

enum { CPU_N_FRAME_POINTERS = 2, CPU_N_ARGUMENT_REGISTERS = 4 };

// Valgrind knows nothing of the last two members.
typedef struct {
   Addr ip, lr, sp, r12;
   Addr frame_pointers[CPU_N_FRAME_POINTERS]; // r11 for ARM code, and r7 for Thumb code
   Addr fp;                                   // a copy of the one for the code where unwinding starts
   UInt is_thumb;
} UnwindRegs;

typedef struct {
   ULong ip, sp;
   UInt lr, r12, r11, r7;
} UnwindStart;

#include "platform/cpu_arm_family.h"

static inline UnwindStart cpu_unwind_start(const UnwindRegs* regs)
{
   return (UnwindStart){
      regs->ip, regs->sp, regs->lr, regs->r12, regs->frame_pointers[0], regs->frame_pointers[1]};
}

ALWAYS_INLINE Addr* cpu_frame_pointer(UnwindRegs* regs, UInt index)
{
   return &regs->frame_pointers[index];
}

ALWAYS_INLINE UInt cpu_index_of_fp(const UnwindRegs* regs)
{
   return regs->is_thumb;
}

ALWAYS_INLINE UnwindRegs cpu_frame_at(const GuestState* state, Addr ip, UInt is_thumb)
{
   return (UnwindRegs){ip, state->guest_R14, state->guest_R13, state->guest_R12,
      {state->guest_R11, state->guest_R7}, is_thumb ? state->guest_R7 : state->guest_R11, is_thumb};
}

static inline UnwindRegs cpu_current_frame(const GuestState* state)
{
   return cpu_frame_at(state, state->guest_R15T, state->guest_R15T & 1);
}

ALWAYS_INLINE UWord* cpu_argument(GuestState* state, UInt index)
{
   if (index < CPU_N_ARGUMENT_REGISTERS)
      return (UWord*)((Addr)state + CPU_OFFSET_REGISTERS) + index;
   return (UWord*)state->guest_R13 + (index - CPU_N_ARGUMENT_REGISTERS);
}

ALWAYS_INLINE UnwindRegs cpu_caller_frame(const GuestState* state)
{
   return cpu_frame_at(state, cpu_call_address(state->guest_R14), state->guest_R14 & 1);
}

ALWAYS_INLINE Addr cpu_return(GuestState* state, UWord result)
{
   state->guest_R0 = result;
   state->guest_R1 = state->guest_R2 = state->guest_R3 = state->guest_R12 = 0;
   return state->guest_R14;
}

ALWAYS_INLINE UWord cpu_result(const GuestState* state)
{
   return state->guest_R0;
}

static inline Addr cpu_context_sp(const struct vki_ucontext* context)
{
   return context->uc_mcontext.arm_sp;
}
