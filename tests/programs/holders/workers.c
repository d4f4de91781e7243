// SPDX-License-Identifier: GPL-2.0-or-later
// Each thread has a cache that is smaller than the global's, and together they are bigger.

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { N_WORKERS = 8, KIB = 1024 };

__thread void* t_cache;
void* g_table;
static pthread_barrier_t filled;

static void* work(void* unused)
{
   t_cache = malloc(256 * (size_t)KIB);
   pthread_barrier_wait(&filled);
   pause();
   return unused;
}

int main(void)
{
   pthread_t thread;
   g_table = malloc(512 * (size_t)KIB);
   pthread_barrier_init(&filled, NULL, N_WORKERS + 1);
   for (int i = 0; i < N_WORKERS; i++)
      pthread_create(&thread, NULL, work, NULL);
   pthread_barrier_wait(&filled);
   return 0;
}
