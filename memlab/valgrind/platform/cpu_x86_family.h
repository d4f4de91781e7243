// SPDX-License-Identifier: GPL-2.0-or-later
// What amd64 and x86 share. Include platform/cpu.h instead.

#pragma once

enum {
   CPU_HAS_LINK_REGISTER = False,
   CPU_N_FRAME_POINTERS = 1,
   CPU_CORE_GUESSES_FRAMES = True, // where there are no unwind tables, it follows frame pointers
   CPU_PASSES_GUEST_STATE = True,  // VEX can give a helper IRExpr_GSPTR
   CPU_COMPARES_BYTES = True,      // VEX can compile Iop_CmpNE8
   // On x86, a call through the PLT needs a register that must be restored afterwards.
   CPU_LIBRARIES_MAKE_TAIL_CALLS = sizeof(Addr) == 8,
};

// The layout of Valgrind's D3UnwindRegs.
typedef struct {
   Addr ip, sp, fp;
} UnwindRegs;

ALWAYS_INLINE Addr* cpu_frame_pointer(UnwindRegs* regs, UInt index)
{
   return &regs->fp;
}

// Which frame pointer the member `fp` is.
ALWAYS_INLINE UInt cpu_index_of_fp(const UnwindRegs* regs)
{
   return 0;
}

// An address inside the call instruction. The one after it may belong to another line or function.
ALWAYS_INLINE Addr cpu_call_address(Addr return_address)
{
   return return_address - 1;
}

// For a step of unwinding: puts the address where the caller has it just after the return.
ALWAYS_INLINE void cpu_unwind_to(UnwindRegs* regs, Addr return_address)
{
   regs->ip = return_address;
}

// Where a running call keeps its return address, or 0 on a CPU that has no fixed place for it.
ALWAYS_INLINE Addr cpu_return_slot(const UnwindRegs* caller)
{
   return caller->sp - sizeof(Addr);
}

// Valgrind's memset and memcpy move a word at a time.

static inline void cpu_fill(Addr start, UChar byte, SizeT length)
{
   __asm__ volatile("rep stosb" : "+D"(start), "+c"(length) : "a"(byte) : "memory");
}

static inline void cpu_copy(Addr to, Addr from, SizeT length)
{
   __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
}
