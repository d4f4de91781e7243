// SPDX-License-Identifier: GPL-2.0-or-later
// The registers of one frame, and what each CPU uses them for.

#pragma once

#include "image/model/image.h"

// Registers go by their numbers in DWARF.
typedef struct {
   UChar word_size, sp, fp;
   UChar link; // holds the return address when a function is entered. amd64 only pretends to have one
   UChar count;
} CpuFacts;

ALWAYS_INLINE CpuFacts cpu_facts(Cpu cpu)
{
   return cpu == CPU_AMD64 ? (CpuFacts){8, 7, 6, 16, 16}
      : cpu == CPU_ARM64   ? (CpuFacts){8, 31, 29, 30, 32}
                           : (CpuFacts){4, 13, 11, 14, 16};
}

#if defined(__aarch64__)
#define OWN_CPU CPU_ARM64
#elif defined(__arm__)
#define OWN_CPU CPU_ARM
#else
#define OWN_CPU CPU_AMD64
#endif

typedef struct {
   UWord values[MAX_REGISTERS];
   ULong known; // a bit for each value
   Addr ip;
   Bool was_interrupted; // so `ip` is the next instruction to run, and not a return address
   Bool has_guessed_sp;  // it may be too low, because the callee had no rules
} Registers;

ALWAYS_INLINE Bool registers_have(const Registers* registers, ULong number)
{
   return number < MAX_REGISTERS && (registers->known >> number & 1);
}

ALWAYS_INLINE void registers_set(Registers* registers, UInt number, UWord value)
{
   registers->values[number] = value;
   registers->known |= 1ULL << number;
}

// The last byte of the call that returns there. ARM marks Thumb code in the lowest bit.
ALWAYS_INLINE Addr call_before(Cpu cpu, Addr return_address)
{
   return (cpu == CPU_ARM ? return_address & ~(Addr)1 : return_address) - 1;
}

// The address that selects the frame's rules, and that a stack shows for it.
ALWAYS_INLINE Addr registers_place(Cpu cpu, const Registers* registers)
{
   return registers->was_interrupted ? registers->ip : call_before(cpu, registers->ip);
}
