// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates under frames that differ between CPUs, and checks that clearing frames spares pushed pointers.

#include <signal.h>
#include <sys/time.h>
#include <valgrind/valgrind.h>

#include "e2e/testing.h"

#ifdef __arm__
#define ONE_CODE __attribute__((target("arm")))
#define OTHER_CODE __attribute__((target("thumb")))
#else
#define ONE_CODE
#define OTHER_CODE
#endif

enum { ROUNDS = 4 };

static volatile sig_atomic_t has_rung;

// An array of a size that is not known makes a function use the frame pointer of its instruction set.
#define FRAMED(code, name, next)                \
   OWN_FRAME code static void name(size_t size) \
   {                                            \
      char array[opaque(size)];                 \
      USE(array);                               \
      USE(next(size));                          \
   }

#define FRAMELESS(code, name, next)               \
   OWN_FRAME code static size_t name(size_t size) \
   {                                              \
      next(size);                                 \
      return opaque(size);                        \
   }

FRAMED(ONE_CODE, one_framed, malloc)
FRAMELESS(OTHER_CODE, other_plain, one_framed)
FRAMED(OTHER_CODE, other_framed, other_plain)
FRAMELESS(ONE_CODE, one_plain, other_framed)
FRAMED(ONE_CODE, outer_framed, one_plain)

// A client request needs no call, so the return address may still be in its register.
OWN_FRAME static void leaf(void)
{
   static char arena[ROUNDS][128];
   static int used;
   VALGRIND_MALLOCLIKE_BLOCK(arena[used++], 102, 0, 0);
}

static void on_alarm(int number, siginfo_t* info, void* context)
{
   USE(number && info && context);
   USE(malloc(103));
   has_rung = 1;
}

OWN_FRAME static void spin(void)
{
   while (!has_rung)
      continue;
}

// A long time, because the signal must find the program in its loop however busy the machine is.
OWN_FRAME static void interrupt(void)
{
   sigaction(SIGVTALRM, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO}, NULL);
   setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 200000}, NULL);
   spin();
   USE(has_rung);
}

// Each way to push a word, followed by a step that makes room below it.
OWN_FRAME static int survives_pushing(void* pointer)
{
   void* first = NULL;
   void* second = NULL;
#if defined(__arm__)
   __asm__ volatile(
      "str %2, [sp, #-4]!; sub sp, #12; ldr %0, [sp, #12]; vmov d0, %2, %2; vpush {d0}; sub sp, #8\n"
      "ldr %1, [sp, #8]; add sp, #32"
      : "=&r"(first), "=&r"(second)
      : "r"(pointer)
      : "d0", "memory");
#elif defined(__aarch64__)
   __asm__ volatile(
      "str %2, [sp, #-16]!; ldr %0, [sp]; dup v0.2d, %2; stp q0, q0, [sp, #-32]!; sub sp, sp, #16\n"
      "ldr %1, [sp, #16]; add sp, sp, #64"
      : "=&r"(first), "=&r"(second)
      : "r"(pointer)
      : "v0", "memory");
#elif defined(__i386__)
   __asm__ volatile("push %2; sub $12, %%esp; mov 12(%%esp), %0; push %2; pop %1; add $16, %%esp"
                    : "=&r"(first), "=&r"(second)
                    : "r"(pointer)
                    : "memory");
#else
   first = second = pointer;
#endif
   return first == pointer && second == pointer;
}

int main(void)
{
   for (int round = 0; round < ROUNDS; round++) {
      outer_framed(101);
      leaf();
   }
   interrupt();
   void* block = malloc(8);
   FACT(survives_pushing(block));
   free(block);
   return 0;
}
