// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the random workload in threads, of which some still wait at the exit. Prints how many blocks it holds.

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

enum { N_THREADS = 4, N_CALLS = 5000 };

static pthread_barrier_t done;

static void* work(void* number)
{
   Worker worker = {.random = (size_t)number, .n_slots = N_SLOTS};
   for (int i = 0; i < N_CALLS; i++)
      make_call(&worker);
   pthread_barrier_wait(&done);
   while ((size_t)number % 2)
      pause();
   return NULL;
}

int main(void)
{
   pthread_t threads[N_THREADS];
   pthread_barrier_init(&done, NULL, N_THREADS);
   for (size_t i = 1; i < N_THREADS; i++)
      pthread_create(&threads[i], NULL, work, (void*)i);
   work(NULL);
   pthread_join(threads[2], NULL);
   size_t count = 0;
   for (size_t i = 0; i < N_SLOTS; i++)
      count += slots[i] != NULL;
   printf("%zu\n", count);
   return 0;
}
