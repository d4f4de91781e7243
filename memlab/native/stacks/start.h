// SPDX-License-Identifier: GPL-2.0-or-later
// The registers from which a walk starts.

#pragma once

#include "core/base.h"

#ifdef __arm__
enum { N_FRAME_POINTERS = 2 }; // r7 in Thumb code, and r11
#else
enum { N_FRAME_POINTERS = 1 };
#endif

typedef struct {
   Addr ip, sp;
   Addr fp[N_FRAME_POINTERS];
} StackStart;

// `start` must be a local variable of the calling function, and is of use until that function returns.
// Naming the link register as spoilt makes the function save its return address on the stack before this.
ALWAYS_INLINE void stack_start_here(StackStart* start)
{
#if defined(__x86_64__)
   __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                    : "=r"(start->ip), "=r"(start->sp), "=m"(start->fp[0]));
#elif defined(__aarch64__)
   __asm__ volatile("str x29, %2; mov %1, sp; adr %0, .+4"
                    : "=r"(start->ip), "=r"(start->sp), "=m"(start->fp[0])
                    :
                    : "x30");
#else
   __asm__ volatile("str r7, %2; str r11, %3; mov %1, sp; mov %0, pc"
                    : "=r"(start->ip), "=r"(start->sp), "=m"(start->fp[0]), "=m"(start->fp[1])
                    :
                    : "lr");
#endif
}
