// SPDX-License-Identifier: GPL-2.0-or-later
// Threads, forks and signals around the allocator. Each mode loses one block of 1337 bytes in main.

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_THREADS = 400, ROUNDS = 500, N_SLOTS = 64, N_FORKS = 20, N_SIGNALS = 3000 };

static _Atomic(void*) slots[N_SLOTS];
static pthread_barrier_t all_started;
static atomic_int stop, n_signals;
static void* volatile sink;

// Swaps a new block for one that another thread made.
__attribute__((noinline)) static void trade(unsigned round)
{
   free(atomic_exchange(&slots[round % N_SLOTS], malloc(100)));
}

static void* trade_for_a_while(void* number)
{
   pthread_barrier_wait(&all_started);
   for (unsigned round = 0; round < ROUNDS; round++) {
      trade((unsigned)(size_t)number + round);
      if (round % 100 == 0)
         sched_yield();
   }
   return NULL;
}

static void* trade_until_stopped(void* unused)
{
   for (unsigned round = 0; !stop; round++) {
      trade(round);
      if (round % 100 == 0)
         usleep(100);
   }
   return unused;
}

static void run_threads(int count, void* (*work)(void*), void (*meanwhile)(void))
{
   static pthread_t threads[N_THREADS];
   pthread_attr_t small_stack;
   pthread_attr_init(&small_stack);
   pthread_attr_setstacksize(&small_stack, 128 << 10);
   pthread_barrier_init(&all_started, NULL, count);
   for (size_t i = 0; i < (size_t)count; i++)
      if (pthread_create(&threads[i], &small_stack, work, (void*)i) != 0)
         abort();
   if (meanwhile)
      meanwhile();
   stop = 1;
   for (int i = 0; i < count; i++)
      pthread_join(threads[i], NULL);
}

static void fork_children(void)
{
   for (int i = 0; i < N_FORKS; i++) {
      int status;
      usleep(1000);
      pid_t child = fork();
      if (child == 0) {
         sink = malloc(777);
         sink = NULL;
         _exit(0);
      }
      if (waitpid(child, &status, 0) != child || status != 0)
         abort();
      printf("%d\n", child);
      fflush(stdout);
   }
}

// Natively this would be unsafe. Under memlab each allocator call is one indivisible step.
static void on_timer(int signal)
{
   if (n_signals < N_SIGNALS) {
      n_signals++;
      sink = malloc(55 + 0 * signal); // NOLINT(bugprone-signal-handler)
      free(sink);                     // NOLINT(bugprone-signal-handler)
   }
}

static void weather_signals(void)
{
   unsigned rounds = 0;
   signal(SIGALRM, on_timer);
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
   while (n_signals < N_SIGNALS)
      trade(rounds++);
   signal(SIGALRM, SIG_IGN);
   printf("%u\n", rounds);
}

int main(int argc, char** argv)
{
   if (argc != 2)
      return 2;
   if (strcmp(argv[1], "threads") == 0)
      run_threads(N_THREADS, trade_for_a_while, NULL);
   else if (strcmp(argv[1], "forks") == 0)
      run_threads(4, trade_until_stopped, fork_children);
   else
      weather_signals();
   for (int i = 0; i < N_SLOTS; i++)
      free(slots[i]);
   sink = malloc(1337);
   sink = NULL;
}
