// SPDX-License-Identifier: GPL-2.0-or-later
// amd64 with the System V calling convention. Include platform/cpu.h instead.

#pragma once

#include "pub_tool_vki.h"

#define CPU_WORD_TYPE Ity_I64
#define CPU_WORD_OP(name) Iop_##name##64
#define CPU_WORD_CONST(value) IRConst_U64(value)

#define CPU_OFFSET_IP offsetof(GuestState, guest_RIP)
#define CPU_OFFSET_SP offsetof(GuestState, guest_RSP)
#define CPU_OFFSET_FP offsetof(GuestState, guest_RBP)

// The registers that a helper at a function's entry is declared to change. The core refuses a declaration
// that covers the stack pointer, and VEX assumes the worst about a helper that is given the guest state
// anyway.
#define CPU_OFFSET_REGISTERS offsetof(GuestState, guest_RBP)
#define CPU_REGISTERS_SIZE (11 * sizeof(ULong))

// The vector registers, through which compilers move pointers too.
#define CPU_OFFSET_VECTORS offsetof(GuestState, guest_YMM0)
#define CPU_VECTORS_SIZE (16 * sizeof(U256))

// How the C++ ABI spells size_t in a symbol.
#define CPU_MANGLED_SIZE "m"

// Where the heap starts. No small integer, pair of small integers or short string looks like this address.
#define CPU_HEAP_HINT 0xB9D000000UL

// These two have the layout of the core's D3UnwindRegs and UnwindStartRegs.
typedef struct {
   Addr ip, sp, fp;
} UnwindRegs;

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

static inline Addr* cpu_ip(GuestState* state)
{
   return (Addr*)&state->guest_RIP;
}

// The rest holds at a function's first instruction.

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

static inline Addr cpu_context_sp(const struct vki_ucontext* context)
{
   return context->uc_mcontext.rsp;
}

// The core's memset and memcpy move a word at a time.

static inline void cpu_fill(Addr start, UChar byte, SizeT length)
{
   __asm__ volatile("rep stosb" : "+D"(start), "+c"(length) : "a"(byte) : "memory");
}

static inline void cpu_copy(Addr to, Addr from, SizeT length)
{
   __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
}
