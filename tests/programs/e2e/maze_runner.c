// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a generated maze of jumps in several surroundings, and prints what it computes in each.

#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <valgrind/valgrind.h>

typedef unsigned long (*Maze)(unsigned long seed, unsigned long steps);

extern char maze_start[], maze_end[];

static volatile sig_atomic_t n_signals;

static void count_signal(int number)
{
   (void)number;
   n_signals++;
}

// Each round throws away some translations, which others have been linked to.
static unsigned long walk(char* code, int discards)
{
   unsigned long digest = 1;
   for (int round = 0; round < 300; round++) {
      digest = ((Maze)code)(digest, 3000);
      if (discards)
         VALGRIND_DISCARD_TRANSLATIONS(code + digest % (maze_end - maze_start), 200);
   }
   return digest;
}

// A branch that was linked to the old code must reach the new.
static int sum_of_patched(char* code)
{
   static const char branch_to_constant[] = "\x85\xFF\x75\x01\xC3" // test %edi,%edi; jnz; ret
                                            "\xB8\0\0\0\0\xC3";    // mov $0,%eax; ret
   enum { TARGET = 5 };
   memcpy(code, branch_to_constant, sizeof branch_to_constant);
   VALGRIND_DISCARD_TRANSLATIONS(code, sizeof branch_to_constant);
   int sum = 0;
   for (char value = 0; value < 10; value++) {
      code[TARGET + 1] = value;
      VALGRIND_DISCARD_TRANSLATIONS(code + TARGET, 2);
      sum += ((int (*)(int))code)(1);
   }
   return sum;
}

int main(void)
{
   printf("plain %lx\n", walk(maze_start, 0));
   printf("discarded %lx\n", walk(maze_start, 1));

   size_t size = maze_end - maze_start;
   char* high = mmap((void*)0x700000000, size, PROT_READ | PROT_WRITE | PROT_EXEC,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
   if (high == MAP_FAILED)
      return 1;
   printf("high %lx\n", walk(memcpy(high, maze_start, size), 1));
   printf("patched %d\n", sum_of_patched(high));

   signal(SIGALRM, count_signal);
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
   while (n_signals < 20)
      printf("interrupted %lx\n", walk(maze_start, 0));
   return 0;
}
