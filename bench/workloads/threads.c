// SPDX-License-Identifier: GPL-2.0-or-later
// Threads that do little but allocate. The arguments are their number, and "own" or "crossed": whether each
// frees its own blocks or those of the next thread.

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 2, BATCH = 1000, N_BATCHES = 16, ROUNDS = 10000 };

typedef struct {
   _Alignas(128) atomic_long n_filled;
   _Alignas(128) atomic_long n_emptied;
   _Alignas(128) long* batches[N_BATCHES][BATCH];
   long sum;
} Queue;

static Queue queues[MAX_THREADS];
static long n_threads, step;

static __attribute__((noinline)) long* make(long number)
{
   long* block = malloc(16 + (size_t)(number % 7) * 16);
   if (!block)
      abort();
   *block = number;
   return block;
}

static void wait_until_above(atomic_long* counter, long value)
{
   while (*counter <= value)
      sched_yield();
}

static void* work(void* argument)
{
   Queue* own = argument;
   Queue* other = &queues[(own - queues + step) % n_threads];
   long sum = 0;
   for (long round = 0; round < ROUNDS + N_BATCHES / 2; round++) {
      if (round < ROUNDS) {
         wait_until_above(&own->n_emptied, round - N_BATCHES);
         for (long i = 0; i < BATCH; i++)
            own->batches[round % N_BATCHES][i] = make(i);
         own->n_filled++;
      }
      long oldest = round - N_BATCHES / 2;
      if (oldest >= 0) {
         wait_until_above(&other->n_filled, oldest);
         for (long i = 0; i < BATCH; i++) {
            sum += *other->batches[oldest % N_BATCHES][i];
            free(other->batches[oldest % N_BATCHES][i]);
         }
         other->n_emptied++;
      }
   }
   own->sum = sum;
   return NULL;
}

int main(int argc, char** argv)
{
   n_threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
   if (n_threads < 1 || n_threads > MAX_THREADS)
      return EXIT_FAILURE;
   step = strcmp(argv[2], "crossed") == 0;
   pthread_t threads[MAX_THREADS];
   for (long i = 0; i < n_threads; i++)
      if (pthread_create(&threads[i], NULL, work, &queues[i]) != 0)
         return EXIT_FAILURE;
   for (long i = 0; i < n_threads; i++) {
      pthread_join(threads[i], NULL);
      printf("%ld\n", queues[i].sum);
   }
   return 0;
}
