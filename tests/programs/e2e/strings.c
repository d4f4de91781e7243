// SPDX-License-Identifier: GPL-2.0-or-later
// Prints a digest of what the string functions do at every alignment, beside guard pages and across faults.

#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, AREA = 2 * PAGE, ROUNDS = 20000 };

static unsigned long digest, seed = 1;
static unsigned char* area; // between two guard pages
static volatile int n_faults;

static unsigned long below(unsigned long limit)
{
   seed = seed * 6364136223846793005UL + 1442695040888963407UL;
   return (seed >> 33) % limit;
}

static void note(unsigned long value)
{
   digest = digest * 1000003 + value;
}

// Only the sign is specified, and glibc's own variants differ in the rest.
static void note_sign(int value)
{
   note((value > 0) - (value < 0));
}

// Half of the ranges end at the guard page.
static unsigned char* place(size_t length)
{
   return area + AREA - length - (below(2) ? 0 : below(below(2) ? 40 : AREA - length + 1));
}

static void refill(void)
{
   for (int i = 0; i < AREA; i++)
      area[i] = below(60) ? 200 : below(256);
}

static void one_round(void)
{
   size_t length = 1 + below(below(4) ? 40 : 700);
   unsigned char* a = place(length);
   unsigned char* b = place(length);
   note_sign(memcmp(a, b, length - 1));
   a[length - 1] = b[length - 1] = 0;
   note_sign(strcmp((char*)a, (char*)b));
   note(strlen((char*)a));
   note((unsigned char*)memmove(a, b, length - below(2)) - area);
   for (unsigned char* at = a > area ? a - 1 : a; at < area + AREA && at <= a + length; at++)
      note(*at);
}

static void allow_writing(int signal)
{
   n_faults += signal == SIGSEGV;
   mprotect(area, AREA, PROT_READ | PROT_WRITE); // NOLINT(bugprone-signal-handler)
}

// The call goes on after the handler, and must not move anything twice.
static int survives_a_fault(size_t to, size_t from, size_t length)
{
   static unsigned char expected[AREA];
   refill();
   for (size_t i = 0; i < length; i++)
      expected[i] = area[from + i] = below(256);
   mprotect(area + PAGE, PAGE, PROT_READ);
   memmove(area + to, area + from, length);
   return memcmp(area + to, expected, length) == 0;
}

int main(int argc, char** argv)
{
   area = (unsigned char*)mmap(NULL, AREA + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
   mprotect(area, AREA, PROT_READ | PROT_WRITE);
   if (argc > 1)
      return (int)strlen((char*)area + AREA) + *argv[1]; // line: fault
   for (int round = 0; round < ROUNDS; round++) {
      if (round % 100 == 0)
         refill();
      one_round();
   }
   printf("%lx\n", digest);
   if (getenv("FAULTS")) {
      signal(SIGSEGV, allow_writing);
      int n_right = survives_a_fault(PAGE - 100, PAGE - 90, 1000) + survives_a_fault(PAGE - 100, 0, 1000);
      printf("%d right after %d faults\n", n_right, n_faults);
   }
}
