// SPDX-License-Identifier: GPL-2.0-or-later
// One function for each metric of the native profile, with values that are easy to work out.

#define _GNU_SOURCE
#include <pthread.h>
#include <sys/prctl.h>

#include "testing.h"

void* kept[4];

OWN_FRAME static void temporaries(void)
{
   for (size_t size = 10; size <= 100; size += 10)
      free(malloc(size)); // line: temporaries
}

// Each block is freed only after the next one was made.
OWN_FRAME static void overlapping(void)
{
   void* previous = NULL;
   for (int i = 0; i < 5; i++) {
      void* block = malloc(200);
      free(previous);
      previous = block;
   }
   kept[0] = previous;
}

OWN_FRAME static void* resize(void* block)
{
   for (size_t size = 1000; size <= 4000; size *= 2)
      block = realloc(block, size);
   return block;
}

OWN_FRAME static void grow(void)
{
   kept[1] = resize(malloc(500));
}

OWN_FRAME static void half_touched(void)
{
   kept[2] = memset(malloc(8 << 20), 1, 4 << 20);
}

OWN_FRAME static void long_lived(void)
{
   void* block = malloc(3 << 20);
   for (volatile int i = 0; i < 1000000; i++)
      continue;
   free(block);
}

OWN_FRAME static void deep(int depth)
{
   if (depth)
      deep(depth - 1);
   else
      kept[3] = malloc(77);
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
   free(malloc(33));
}

OWN_FRAME static void* worker(void* argument)
{
   prctl(PR_SET_NAME, "worker");
   inlined_helper();
   free(argument);
   return NULL;
}

int main(void)
{
   temporaries();
   overlapping();
   grow();
   half_touched();
   long_lived();
   deep(300);
   pthread_t thread;
   pthread_create(&thread, NULL, worker, malloc(55));
   pthread_join(thread, NULL);
   return 7;
}
