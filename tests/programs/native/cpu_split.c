// SPDX-License-Identifier: GPL-2.0-or-later
// Spends CPU time in four functions, on long and on brief threads, and prints the microseconds that each
// took. It runs a profiling timer of its own meanwhile. The argument is the total in milliseconds.

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long total_us;
static _Atomic long spent[4], n_own_signals;
static _Atomic int is_over;

static long used_us(void)
{
   struct timespec used;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
   return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static __attribute__((noinline)) long compute(long us)
{
   long start = used_us();
   while (used_us() - start < us)
      for (volatile int i = 0; i < 20000; i++)
         continue;
   return used_us() - start;
}

static __attribute__((noinline)) void* parse(void* unused)
{
   spent[0] += compute(total_us * 45 / 100);
   return unused;
}

static __attribute__((noinline)) void* render(void* unused)
{
   spent[1] += compute(total_us * 30 / 100);
   return unused;
}

static __attribute__((noinline)) void* answer(void* unused)
{
   spent[2] += compute(total_us * 15 / 100 / 12);
   return unused;
}

static __attribute__((noinline)) void tidy(void)
{
   spent[3] += compute(total_us * 10 / 100);
}

static __attribute__((noinline)) void in_child(void)
{
   _Exit(compute(40000) < 0);
}

static void* idle(void* unused)
{
   while (!is_over)
      assert(usleep(1000) == 0);
   return unused;
}

static void count_signal(int number)
{
   n_own_signals += number == SIGPROF;
}

int main(int argc, char** argv)
{
   total_us = strtol(argv[argc - 1], NULL, 10) * 1000;
   sigset_t own;
   sigemptyset(&own);
   sigaddset(&own, SIGPROF);
   pthread_t threads[3];
   pthread_sigmask(SIG_BLOCK, &own, NULL);
   pthread_create(&threads[0], NULL, idle, NULL);
   pthread_sigmask(SIG_UNBLOCK, &own, NULL);
   signal(SIGPROF, count_signal);
   setitimer(ITIMER_PROF, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);

   pthread_create(&threads[1], NULL, parse, NULL);
   pthread_create(&threads[2], NULL, render, NULL);
   for (int i = 0; i < 12; i++) {
      pthread_t brief;
      pthread_create(&brief, NULL, answer, NULL);
      pthread_join(brief, NULL);
   }
   tidy();
   for (int i = 2; i >= 0; i--) {
      is_over = i == 0;
      pthread_join(threads[i], NULL);
   }
   if (fork() == 0)
      in_child();
   wait(NULL);
   printf("parse %ld\nrender %ld\nanswer %ld\ntidy %ld\nsignals %ld\n", spent[0], spent[1], spent[2],
      spent[3], n_own_signals);
   return 0;
}
