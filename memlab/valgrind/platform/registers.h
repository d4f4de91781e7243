// SPDX-License-Identifier: GPL-2.0-or-later
// The guest's integer registers, by the numbers that DWARF gives them.

#pragma once

#include "platform/cpu.h"

// On every CPU, a function's result is in register 0. A result of two words also takes a second one.
#if defined(VGA_amd64)
enum { CPU_N_REGISTERS = 16, CPU_SECOND_RESULT = 1 };
#define CPU_OFFSET_RESULT offsetof(GuestState, guest_RAX)
#elif defined(VGA_x86)
enum { CPU_N_REGISTERS = 8, CPU_SECOND_RESULT = 2 };
#define CPU_OFFSET_RESULT CPU_OFFSET_REGISTERS
#else
enum { CPU_N_REGISTERS = CPU_REGISTERS_SIZE / sizeof(UWord), CPU_SECOND_RESULT = 1 };
#define CPU_OFFSET_RESULT CPU_OFFSET_REGISTERS
#endif

// The register with a call's return address. The other CPUs have none.
#if defined(VGA_arm64)
#define CPU_OFFSET_LINK offsetof(GuestState, guest_X30)
#elif defined(VGA_arm)
#define CPU_OFFSET_LINK offsetof(GuestState, guest_R14)
#else
#define CPU_OFFSET_LINK 0
#endif

// The registers of the thread that runs translated code, for a helper that is not given them. internals.c
// sets it.
extern GuestState* cpu_running_state;

ALWAYS_INLINE UWord cpu_register_value(const GuestState* state, UInt number)
{
#if defined(VGA_amd64)
   static const UChar positions[CPU_N_REGISTERS] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
   number = positions[number];
#endif
   return ((const UWord*)((Addr)state + CPU_OFFSET_RESULT))[number];
}

// Just after a return: the frame of the caller, with `ip` inside its call instruction.
ALWAYS_INLINE UnwindRegs cpu_frame_after_return(const GuestState* state, Addr target)
{
#if defined(VGA_arm)
   return cpu_frame_at(state, cpu_call_address(target), target & 1);
#else
   UnwindRegs regs = cpu_current_frame(state);
   regs.ip = cpu_call_address(target);
   return regs;
#endif
}

// Whether the instruction is the plain nop that a compiler emits.
static inline Bool cpu_is_nop(Addr code, UInt length)
{
#if defined(VGA_arm64)
   return *(const UInt*)code == 0xD503201F;
#elif defined(VGA_arm)
   return length == 2 ? *(const UShort*)code == 0xBF00 : code % 4 == 0 && *(const UInt*)code == 0xE320F000;
#else
   return length == 1 && *(const UChar*)code == 0x90;
#endif
}

// Whether it is x86's rep movsb or rep stosb.
static inline Bool cpu_repeats_byte_stores(Addr code, UInt length)
{
   const UChar* bytes = (const UChar*)code;
   return !CPU_HAS_LINK_REGISTER && length == 2 && bytes[0] == 0xF3 && (bytes[1] == 0xA4 || bytes[1] == 0xAA);
}
