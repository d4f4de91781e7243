// SPDX-License-Identifier: GPL-2.0-or-later
// What arm64 and 32-bit ARM share. Include platform/cpu.h instead; cpu_x86_family.h explains each name.

#pragma once

enum {
   CPU_HAS_LINK_REGISTER = True,
   CPU_CORE_GUESSES_FRAMES = False,
   CPU_PASSES_GUEST_STATE = False,
   CPU_COMPARES_BYTES = False,
   CPU_LIBRARIES_MAKE_TAIL_CALLS = True,
};

#define CPU_RETURN_POP ((SizeT)0)

// The lowest bit of a code address selects Thumb.
ALWAYS_INLINE Addr cpu_call_address(Addr return_address)
{
   return (return_address & ~(Addr)1) - 1;
}

ALWAYS_INLINE void cpu_unwind_to(UnwindRegs* regs, Addr return_address)
{
   regs->ip = regs->lr = return_address;
}

ALWAYS_INLINE Addr cpu_return_slot(const UnwindRegs* caller)
{
   return 0;
}

static inline void cpu_fill(Addr start, UChar byte, SizeT length)
{
   VG_(memset)((void*)start, byte, length);
}

static inline void cpu_copy(Addr to, Addr from, SizeT length)
{
   VG_(memcpy)((void*)to, (const void*)from, length);
}
