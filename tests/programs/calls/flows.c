// SPDX-License-Identifier: GPL-2.0-or-later
// More than one flow of control: signal handlers, threads, coroutines and a child process.

#define _GNU_SOURCE
#include "calls.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 10, HEAVY = 100000 };

static sigjmp_buf escape;
static volatile sig_atomic_t n_alarms;

FUNCTION static void handler(int number)
{
   work(HEAVY);
   if (number == SIGSEGV)
      siglongjmp(escape, 1);
   n_alarms += number == SIGALRM;
}

static void handle(int number, int flags)
{
   sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

FUNCTION static void interrupted(int number)
{
   raise(number);
   sink = 0;
}

FUNCTION static void signals(void)
{
   handle(SIGUSR1, 0);
   for (int i = 0; i < 6; i++)
      interrupted(SIGUSR1);
   sink = 0;
}

// The handler's frames lie above those that it interrupts. Callgrind fails an assertion on this.
FUNCTION static void signals_aside(void)
{
   char alternate[STACK_SIZE];
   sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
   handle(SIGUSR2, SA_ONSTACK);
   for (int i = 0; i < 6; i++)
      interrupted(SIGUSR2);
   sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static int* volatile nowhere;

FUNCTION static void fault(void)
{
   *nowhere = 1;
}

FUNCTION static void recovered(void)
{
   work(10);
}

FUNCTION static void faults(void)
{
   handle(SIGSEGV, 0);
   for (volatile int i = 0; i < 4; i++) {
      if (sigsetjmp(escape, 1) == 0) {
         if (i % 2)
            fault();
         else
            *nowhere = 1;
      }
      recovered();
   }
}

static void (*volatile wild)(void);

// The all-ones pointer is MAP_FAILED, SIG_ERR and poisoned memory.
FUNCTION static void wild_calls(void)
{
   handle(SIGSEGV, 0);
   for (volatile long address = -1; address <= 0; address++) {
      wild = (void (*)(void))address;
      if (sigsetjmp(escape, 1) == 0)
         wild(); // NOLINT(clang-analyzer-core.CallAndMessage)
      recovered();
   }
}

FUNCTION static void spin(void)
{
   recovered();
   sink = 0;
}

FUNCTION static void alarms(void)
{
   handle(SIGALRM, 0);
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
   long n_spins = 0;
   for (; n_alarms < 10; n_spins++)
      spin();
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
   printf("%ld\n", n_spins);
}

FUNCTION static void task(void)
{
   work(HEAVY);
   sched_yield();
}

FUNCTION static void* worker(void* exits)
{
   for (int i = 0; i < 5; i++)
      task();
   if (exits)
      pthread_exit(NULL);
   return NULL;
}

FUNCTION static void threads(void)
{
   for (int round = 0; round < 2; round++) {
      pthread_t ids[3];
      for (int i = 0; i < 3; i++)
         pthread_create(&ids[i], NULL, worker, i == 1 ? ids : NULL);
      for (int i = 0; i < 3; i++)
         pthread_join(ids[i], NULL);
   }
}

static ucontext_t scheduler, contexts[3];

FUNCTION static void yield(int id)
{
   swapcontext(&contexts[id], &scheduler);
   sink = 0;
}

FUNCTION static void step(void)
{
   work(HEAVY);
   free(malloc(100 + (size_t)(sink & 0)));
}

FUNCTION static void coroutine(int id)
{
   for (int i = 0; i < 4; i++) {
      step();
      yield(id);
   }
}

FUNCTION static void resume(int id)
{
   swapcontext(&scheduler, &contexts[id]);
   sink = 0;
}

// The stacks lie in a frame of the main stack, in static data and in the heap.
FUNCTION static void coroutines(void)
{
   char in_frame[STACK_SIZE];
   static char in_data[STACK_SIZE];
   char* stacks[] = {in_frame, in_data, malloc(STACK_SIZE)};
   for (int round = 0; round < 2; round++) {
      for (int id = 0; id < 3; id++) {
         getcontext(&contexts[id]);
         contexts[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK_SIZE};
         contexts[id].uc_link = &scheduler;
         makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
      }
      for (int turn = 0; turn < 15; turn++)
         resume(turn % 3);
   }
   free(stacks[2]);
}

// The same, switched by longjmp once the coroutine has started.
static jmp_buf places[2];

FUNCTION static void hand_over(int from)
{
   if (_setjmp(places[from]) == 0)
      _longjmp(places[!from], 1);
}

FUNCTION static void jumping_coroutine(void)
{
   for (;;) {
      hand_over(1);
      step();
   }
}

FUNCTION static void jumping_coroutines(void)
{
   static char stack[STACK_SIZE];
   getcontext(&contexts[0]);
   contexts[0].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
   makecontext(&contexts[0], jumping_coroutine, 0);
   if (_setjmp(places[0]) == 0)
      setcontext(&contexts[0]);
   for (volatile int i = 0; i < 8; i++)
      hand_over(0);
}

FUNCTION static void in_child(void)
{
   work(50);
}

FUNCTION static void forks(void)
{
   recovered();
   pid_t child = fork();
   if (child == 0) {
      in_child();
      return;
   }
   waitpid(child, NULL, 0);
   printf("%d\n", child);
}

MAIN(CASE(signals), CASE(signals_aside), CASE(faults), CASE(wild_calls), CASE(alarms), CASE(threads),
   CASE(coroutines), CASE(jumping_coroutines), CASE(forks))
