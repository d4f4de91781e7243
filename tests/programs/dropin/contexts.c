// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates on an alternate signal stack and in swapcontext coroutines, with stacks in the heap, in a
// mapping and in static data. The argument says where it exits: "main", "handler" or "coroutine".
#include "dropin.h"

#include <signal.h>
#include <ucontext.h>
#include <valgrind/valgrind.h>

enum { STACK_BYTES = 64 * PAGE, COROUTINES = 3 };

static ucontext_t scheduler;
static ucontext_t coroutines[COROUTINES];
static char static_stack[STACK_BYTES] __attribute__((aligned(16)));
static const char* exit_place;

FRAME void lose(size_t size)
{
   used(malloc(size));
}

FRAME void exit_if_in(const char* place)
{
   if (strcmp(exit_place, place) == 0)
      exit(0);
}

FRAME void on_signal(int number)
{
   void* volatile in_frame = malloc(101);
   lose(102);
   exit_if_in("handler");
   used(in_frame);
   (void)number;
}

FRAME void take_signal(void)
{
   stack_t stack;
   struct sigaction action;
   memset(&stack, 0, sizeof stack);
   memset(&action, 0, sizeof action);
   stack.ss_sp = map_pages(STACK_BYTES / PAGE);
   stack.ss_size = STACK_BYTES;
   action.sa_handler = on_signal;
   action.sa_flags = SA_ONSTACK;
   REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
   REQUIRE(raise(SIGUSR1) == 0);
}

FRAME void coroutine(int number)
{
   void* volatile in_frame = malloc(200 + number);
   lose(300 + number);
   scrub();
   swapcontext(&coroutines[number], &scheduler);
   exit_if_in("coroutine");
   swapcontext(&coroutines[number], &scheduler);
   used(in_frame);
}

FRAME void start_coroutine(int number, char* stack)
{
   (void)VALGRIND_STACK_REGISTER(stack, stack + STACK_BYTES);
   getcontext(&coroutines[number]);
   coroutines[number].uc_stack.ss_sp = stack;
   coroutines[number].uc_stack.ss_size = STACK_BYTES;
   makecontext(&coroutines[number], (void (*)(void))coroutine, 1, number);
   swapcontext(&scheduler, &coroutines[number]);
   NO_TAIL_CALL();
}

int main(int argc, char** argv)
{
   REQUIRE(argc == 2);
   exit_place = argv[1];
   void* volatile in_frame = malloc(401);
   start_coroutine(0, (char*)malloc(STACK_BYTES));
   start_coroutine(1, (char*)map_pages(STACK_BYTES / PAGE));
   start_coroutine(2, static_stack);
   swapcontext(&scheduler, &coroutines[1]);
   take_signal();
   used(in_frame);
   return 0;
}
