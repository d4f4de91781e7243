// SPDX-License-Identifier: GPL-2.0-or-later
// System calls without libc. They never touch errno, are no points of cancellation, and reach no function
// that the program has replaced.

#pragma once

#include <asm/unistd.h>

#include "core/base.h"

// Gives the kernel's result, which is the negated error number after a failure.
ALWAYS_INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
   register long r10 __asm__("r10") = d;
   register long r8 __asm__("r8") = e;
   register long r9 __asm__("r9") = f;
   __asm__ volatile("syscall"
                    : "+a"(number)
                    : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                    : "rcx", "r11", "memory");
   return number;
#elif defined(__i386__)
   // The compiler may need ebp, so the number and the sixth argument come through memory.
   long last[] = {number, f};
   long result = (long)last;
   __asm__ volatile("push %%ebp; mov 4(%%eax), %%ebp; mov (%%eax), %%eax; int $0x80; pop %%ebp"
                    : "+a"(result)
                    : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                    : "memory");
   return result;
#elif defined(__aarch64__)
   register long x8 __asm__("x8") = number;
   register long x0 __asm__("x0") = a;
   register long x1 __asm__("x1") = b;
   register long x2 __asm__("x2") = c;
   register long x3 __asm__("x3") = d;
   register long x4 __asm__("x4") = e;
   register long x5 __asm__("x5") = f;
   __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
   return x0;
#else
   // Thumb code keeps its frame pointer in r7, where the kernel wants the number.
   register long r0 __asm__("r0") = a;
   register long r1 __asm__("r1") = b;
   register long r2 __asm__("r2") = c;
   register long r3 __asm__("r3") = d;
   register long r4 __asm__("r4") = e;
   register long r5 __asm__("r5") = f;
   __asm__ volatile("mov ip, r7; mov r7, %1; svc 0; mov r7, ip"
                    : "+r"(r0)
                    : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                    : "ip", "memory");
   return r0;
#endif
}

// SYSTEM_CALL(read, fd, buffer, size). Missing arguments are 0.
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(name, a, b, c, d, e, f, ...) \
   system_call(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// An address may look negative too, so results that can be one need this test.
ALWAYS_INLINE Bool system_call_failed(long result)
{
   return (unsigned long)result > -4096UL;
}
