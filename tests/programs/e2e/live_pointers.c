// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps blocks in the places that the remedies for stale pointers come closest to. None is lost.

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

#include "testing.h"

void** grown;
static sem_t thread_is_ready;

static void* hold_until_exit(void* argument)
{
   void* volatile held = malloc(301);
   sem_post(&thread_is_ready);
   pause();
   return held ? argument : NULL;
}

OWN_FRAME static void keep_in_grown_block(void)
{
   grown = malloc(16);
   grown[1] = malloc(302);
   grown = realloc(grown, 100000);
}

OWN_FRAME static void keep_in_chunk_given_out_again(void)
{
   static void* arena[64];
   VALGRIND_CREATE_MEMPOOL(arena, 0, 0);
   VALGRIND_MEMPOOL_ALLOC(arena, &arena[8], 64);
   VALGRIND_MEMPOOL_FREE(arena, &arena[8]);
   VALGRIND_MEMPOOL_ALLOC(arena, &arena[8], 64);
   arena[0] = &arena[8];
   arena[9] = malloc(303);
   USE(arena);
}

// The last arguments arrive on the stack, just above the callee's own frame.
OWN_FRAME static void exit_with_arguments(
   long a, long b, long c, long d, long e, long f, long g, long h, void* volatile held)
{
   void* volatile local = malloc(305);
   exit(!held || !local || a + b + c + d + e + f + g + h);
}

int main(void)
{
   pthread_t thread;
   sem_init(&thread_is_ready, 0, 0);
   pthread_create(&thread, NULL, hold_until_exit, NULL);
   sem_wait(&thread_is_ready);
   keep_in_grown_block();
   keep_in_chunk_given_out_again();
   exit_with_arguments(0, 0, 0, 0, 0, 0, 0, 0, malloc(304));
}
