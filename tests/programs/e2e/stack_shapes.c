// SPDX-License-Identifier: GPL-2.0-or-later
// Loses blocks through frames that are hard to unwind. Each route is taken again with other frame sizes.

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "testing.h"

enum { ROUNDS = 4 };

OWN_FRAME static void lose(size_t size)
{
   USE(malloc(size)); // line: lose
}

static inline __attribute__((always_inline)) void inner_inlined(void)
{
   lose(101); // line: inner
}

static inline __attribute__((always_inline)) void outer_inlined(void)
{
   inner_inlined(); // line: outer
}

OWN_FRAME static void with_inlining(size_t round)
{
   outer_inlined(); // line: inlining
   USE(round);
}

OWN_FRAME static void with_alloca(size_t round)
{
   char* room = alloca(16 + round * 1000);
   lose(102);
   USE(room);
}

OWN_FRAME static void with_realignment(size_t round)
{
   _Alignas(256) char aligned[256];
   lose(103);
   USE(aligned + round);
}

// Realignment beside a variable array makes gcc describe the frame by a DWARF expression.
OWN_FRAME static void with_realignment_and_array(size_t round)
{
   _Alignas(128) char aligned[128];
   char array[1 + round * 72];
   lose(104);
   USE(aligned);
   USE(array);
}

OWN_FRAME static void with_huge_frame(size_t round)
{
   char room[1500000];
   lose(105);
   USE(room + round);
}

// Uses the frame pointer's register for data, below a caller that needs it to be found.
OWN_FRAME static void with_many_registers(size_t round)
{
   size_t a = opaque(round), b = opaque(a + 1), c = opaque(b + 1), d = opaque(c + 1), e = opaque(d + 1);
   size_t f = opaque(e + 1);
   lose(106);
   USE(opaque(a) ^ opaque(b) ^ opaque(c) ^ opaque(d) ^ opaque(e) ^ opaque(f));
}

OWN_FRAME static void with_recursion(size_t depth)
{
   char* room = alloca(16 + depth * 16);
   if (depth)
      with_recursion(depth - 1);
   else
      lose(107);
   USE(room);
}

OWN_FRAME static int compare(const void* left, const void* right)
{
   lose(108);
   return *(const int*)left - *(const int*)right;
}

OWN_FRAME static void with_callback(size_t round)
{
   int numbers[] = {2, (int)round};
   qsort(numbers, 2, sizeof *numbers, compare);
}

OWN_FRAME static void on_signal(int number)
{
   lose(number == SIGUSR1 ? 109 : 110);
   USE(number);
}

OWN_FRAME static void with_signal(size_t round)
{
   raise(SIGUSR1);
   USE(round);
}

OWN_FRAME static void with_alternate_stack(size_t round)
{
   raise(SIGUSR2);
   USE(round);
}

OWN_FRAME static void* in_thread(void* argument)
{
   lose(111);
   return argument;
}

OWN_FRAME static void with_thread(size_t round)
{
   pthread_t thread;
   pthread_create(&thread, NULL, in_thread, (void*)round);
   pthread_join(thread, NULL);
}

OWN_FRAME static void jump_back(jmp_buf target)
{
   free(malloc(opaque(1)));
   longjmp(target, 1);
}

OWN_FRAME static void with_longjmp(size_t round)
{
   jmp_buf target;
   if (!setjmp(target))
      jump_back(target);
   lose(112);
   USE(round);
}

// Shifts the stack by another amount each round, so that no two rounds have the same layout.
OWN_FRAME static void take(void (*route)(size_t), size_t round, size_t argument)
{
   char* shift = alloca(16 + round * 48);
   route(argument);
   USE(shift);
}

OWN_FRAME static void with_plugin(const char* path, const char* entry_name)
{
   void* plugin = dlopen(path, RTLD_NOW);
   void (*entry)(void) = (void (*)(void))dlsym(plugin, entry_name);
   printf("%p\n", (void*)entry);
   entry();
   dlclose(plugin);
}

static void handle_signals(void)
{
   static char alternate[1 << 16];
   sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
   sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
}

int main(int argc, char** argv)
{
   void (*routes[])(size_t) = {with_inlining, with_alloca, with_realignment, with_realignment_and_array,
      with_huge_frame, with_many_registers, with_recursion, with_callback, with_signal, with_alternate_stack,
      with_thread, with_longjmp};
   handle_signals();
   for (size_t round = 0; round < opaque(ROUNDS); round++)
      for (size_t i = 0; i < opaque(sizeof routes / sizeof *routes); i++)
         take(routes[i], round, routes[i] == with_recursion ? 3 : round);
   for (int i = 1; i + 1 < argc; i += 2)
      with_plugin(argv[i], argv[i + 1]);
   return 0;
}
