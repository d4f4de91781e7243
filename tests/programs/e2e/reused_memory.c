// SPDX-License-Identifier: GPL-2.0-or-later
// Memory that served one purpose and then another. Each mode keeps 77 bytes reachable and loses 1337.

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <valgrind/valgrind.h>

static void** buffer;

static void pool_in_a_frame(void)
{
   char arena[8192];
   VALGRIND_CREATE_MEMPOOL(arena, 0, 0);
   VALGRIND_MEMPOOL_ALLOC(arena, arena, sizeof arena);
   VALGRIND_DESTROY_MEMPOOL(arena);
}

static void signal_stack_in_a_frame(void)
{
   char stack[16384];
   sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

static void* map(void* hint, size_t size)
{
   return mmap(hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void signal_stack_in_a_mapping(void)
{
   void* stack = map(NULL, 1 << 16);
   sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 16}, NULL);
   munmap(stack, 1 << 16);
   buffer = map(stack, 1 << 16);
}

static void signal_stack_in_the_heap(void)
{
   stack_t stack = {.ss_sp = malloc(16384), .ss_size = 16384};
   sigaltstack(&stack, NULL);
   buffer = stack.ss_sp;
   do {
      free((void*)buffer);
      buffer = malloc(16384);
   } while ((void*)buffer != stack.ss_sp);
}

static void* do_nothing(void* unused)
{
   return unused;
}

static void thread_stack_in_a_frame(void)
{
   _Alignas(4096) char stack[1 << 17];
   pthread_attr_t attributes;
   pthread_t thread;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, stack, sizeof stack);
   pthread_create(&thread, &attributes, do_nothing, NULL);
   pthread_join(thread, NULL);
}

static void finish_at_once(void)
{
}

static void coroutine_stack_in_the_heap(void)
{
   static ucontext_t caller, coroutine;
   buffer = malloc(1 << 16);
   getcontext(&coroutine);
   coroutine.uc_stack = (stack_t){.ss_sp = buffer, .ss_size = 1 << 16};
   coroutine.uc_link = &caller;
   makecontext(&coroutine, finish_at_once, 0);
   swapcontext(&caller, &coroutine);
}

static void lose_far_below(void)
{
   void* volatile far[40000];
   far[0] = malloc(1337);
   (void)far;
}

static void exit_further_down(void)
{
   volatile char padding[20000];
   padding[0] = 0;
   exit(padding[0]);
}

static void keep_and_exit(void)
{
   void* volatile kept = buffer ? NULL : malloc(77);
   if (buffer)
      buffer[0] = malloc(77);
   exit_further_down();
   (void)kept;
}

static void descend(void)
{
   volatile char padding[512];
   padding[0] = 0;
   keep_and_exit();
   (void)padding;
}

int main(int argc, char** argv)
{
   const char* mode = argv[argc - 1];
   if (strcmp(mode, "pool") == 0)
      pool_in_a_frame();
   else if (strcmp(mode, "signal-stack") == 0)
      signal_stack_in_a_frame();
   else if (strcmp(mode, "unmapped-signal-stack") == 0)
      signal_stack_in_a_mapping();
   else if (strcmp(mode, "freed-signal-stack") == 0)
      signal_stack_in_the_heap();
   else if (strcmp(mode, "thread-stack") == 0)
      thread_stack_in_a_frame();
   else
      coroutine_stack_in_the_heap();
   lose_far_below();
   descend();
}
