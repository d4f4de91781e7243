// SPDX-License-Identifier: GPL-2.0-or-later
// A seeded mix of calls, to count allocations and temporaries against another profiler.
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 64, ROUNDS = 20000 };

static void* volatile slots[SLOTS];

static unsigned next_random(void)
{
   static unsigned state = 1;
   state = state * 1664525 + 1013904223;
   return state >> 8;
}

static void churn_scratch(void)
{
   void* volatile scratch = malloc(1 + next_random() % 300);
   free(scratch);
}

// The sizes differ because heaptrack_print takes an older block of the same size and stack for the newest.
static void churn_replace(unsigned slot)
{
   static size_t calls;
   free(slots[slot]);
   slots[slot] = calloc(1 + calls++ % 1000, 8);
}

static void churn_grow(unsigned slot)
{
   slots[slot] = realloc(slots[slot], 1 + next_random() % 5000);
}

static void churn_pair(void)
{
   char* volatile first = strdup("first");
   char* volatile second = strdup("second");
   free(second);
   free(first);
}

// A free of another block comes between this block's allocation and its own free.
static void churn_interrupted(unsigned slot)
{
   void* volatile block = malloc(40);
   free(slots[slot]);
   slots[slot] = NULL;
   free(block);
}

int main(void)
{
   for (int round = 0; round < ROUNDS; round++) {
      unsigned slot = next_random() % SLOTS;
      switch (next_random() % 5) {
      case 0:
         churn_scratch();
         break;
      case 1:
         churn_replace(slot);
         break;
      case 2:
         churn_grow(slot);
         break;
      case 3:
         churn_pair();
         break;
      default:
         churn_interrupted(slot);
      }
   }
   return 0;
}
