// SPDX-License-Identifier: GPL-2.0-or-later
// Faults just after each kind of jump, many times, and counts the faults that show another address.

#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static sigjmp_buf recovery;
static volatile greg_t expected, seen;

static void on_fault(int number, siginfo_t* info, void* context)
{
   (void)number;
   (void)info;
   seen = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
   siglongjmp(recovery, 1);
}

// The code must fault at its label 9. It starts with zero in %rcx, and that label's address in %rax.
#define CASE(name, code)                                                          \
   static void name(void)                                                         \
   {                                                                              \
      __asm__ volatile("lea 9f(%%rip), %%rax; mov %%rax, %0; mov %1, %%rcx;" code \
                       : "=m"(expected)                                           \
                       : "m"(zero)                                                \
                       : "rax", "rcx", "rdx", "rsi", "rdi", "cc", "memory");      \
   }

static volatile long zero;

CASE(after_taken_branch, "test %%rcx, %%rcx; jz 9f; ud2; 9: movq $1, (%%rcx)")
CASE(after_untaken_branch, "test %%rcx, %%rcx; jnz 1f; 9: movq $1, (%%rcx); 1:")
CASE(after_backward_branch, "jmp 1f; 9: incq (%%rcx); ud2; 1: test %%rcx, %%rcx; jz 9b")
CASE(after_indirect_jump, "add %%rcx, %%rax; jmp *%%rax; ud2; 9: movq $1, (%%rcx)")
CASE(in_jump_through_memory, "test %%rcx, %%rcx; jz 9f; ud2; 9: jmp *(%%rcx)")
CASE(in_comparison, "test %%rcx, %%rcx; jz 9f; ud2; 9: cmpq $1, (%%rcx); jz 1f; nop; 1:")
CASE(in_division, "test %%rcx, %%rcx; jz 9f; ud2; 9: div %%rcx; mov %%rax, %0")
CASE(in_repeated_store, "mov %%rcx, %%rdi; add $5, %%rcx; 9: rep stosb")
CASE(in_aligned_move, "9: movaps %%xmm0, (%%rcx)")
CASE(on_the_same_page, ".balign 256; mov %%rax, %0; mov %1, %%rdx; 9: movq $1, (%%rdx)")
CASE(on_the_next_page, ".balign 256; jmp 1f; .skip 250; 1: mov %1, %%rdx; 9: movq $1, (%%rdx)")
// The core marks an empty slot of its table of translations with this address.
CASE(at_address_one, "inc %%rcx; mov %%rcx, %0; jmp *%%rcx; 9:")

// Under --smc-check=all the fault comes from the check that the code is unchanged.
static void in_vanished_code(void)
{
   enum { PAGE = 4096 };
   static const char first_page[] =
      "\x85\xFF\x0F\x85\xF8\x0F\0\0\xC3";        // test %edi,%edi; jnz second_page; ret
   static const char second_page[] = "\x90\xC3"; // nop; ret
   int file = memfd_create("code", 0);
   if (pwrite(file, first_page, sizeof first_page, 0) < 0 ||
      pwrite(file, second_page, sizeof second_page, PAGE) < 0)
      return;
   char* code = mmap(NULL, PAGE + sizeof second_page, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
   expected = (greg_t)(code + PAGE);
   for (volatile int call = 0; call < 3 || (call < 4 && ftruncate(file, PAGE) == 0); call++)
      ((void (*)(int))code)(1);
}

static int count_wrong(void (*fault)(void))
{
   volatile int n_wrong = 0;
   // Blocks are linked to each other only after their first run.
   for (volatile int round = 0; round < 5; round++) {
      seen = 0;
      if (!sigsetjmp(recovery, 1))
         fault();
      n_wrong += seen != expected;
   }
   return n_wrong;
}

#define REPORT(name) printf(#name " %d\n", count_wrong(name))

int main(void)
{
   struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
   sigaction(SIGSEGV, &action, NULL);
   sigaction(SIGBUS, &action, NULL);
   sigaction(SIGFPE, &action, NULL);
   REPORT(after_taken_branch);
   REPORT(after_untaken_branch);
   REPORT(after_backward_branch);
   REPORT(after_indirect_jump);
   REPORT(in_jump_through_memory);
   REPORT(in_comparison);
   REPORT(in_division);
   REPORT(in_repeated_store);
   REPORT(in_aligned_move);
   REPORT(on_the_same_page);
   REPORT(on_the_next_page);
   REPORT(at_address_one);
   REPORT(in_vanished_code);
   return 0;
}
