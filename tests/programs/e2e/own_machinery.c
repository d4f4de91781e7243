// SPDX-License-Identifier: GPL-2.0-or-later
// Programs that manage their own stacks, threads or code. The argument picks one.

#define _GNU_SOURCE
#include "testing.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

enum { PAGE = 4096, FIBRE_STACK = 4 << 20, N_RUNNERS = 200 };

static char* fibre_stacks;

static void run_on_stack(int index, void (*fibre)(void))
{
   char* top = fibre_stacks + (size_t)(index + 1) * FIBRE_STACK;
   __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(fibre) : "memory");
}

static void exiting_fibre(void)
{
   exit(0);
}

static void keeping_fibre(void)
{
   void* volatile kept = malloc(77);
   run_on_stack(1, exiting_fibre);
   USE(kept);
}

static void share_a_mapping_among_fibres(void)
{
   fibre_stacks = mmap(
      NULL, (size_t)2 * FIBRE_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
   run_on_stack(0, keeping_fibre);
}

static struct {
   void* data;
   _Alignas(16) char stack[1 << 16];
} * task;
static volatile int task_is_running;

static int spin(void* unused)
{
   for (task_is_running = 1; task_is_running;)
      USE(unused);
   return 0;
}

static void clone_onto_a_member(void)
{
   task = malloc(sizeof *task);
   task->data = malloc(77);
   clone(spin, task->stack + sizeof task->stack,
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM, NULL);
   while (!task_is_running)
      sched_yield();
   VALGRIND_DO_LEAK_CHECK;
}

// Each thread starts the next and ends, often before that one has begun.
static void* run_relay(void* unused)
{
   static int n_runners;
   pthread_t next;
   if (++n_runners == N_RUNNERS)
      abort();
   pthread_create(&next, NULL, run_relay, NULL);
   pthread_detach(next);
   return unused;
}

// As servers do to have their code in huge pages.
static void replace_code_by_a_copy(void)
{
   extern char _init[], etext[]; // NOLINT(bugprone-reserved-identifier)
   char* code = _init - (uintptr_t)_init % PAGE;
   size_t size = (etext - code + PAGE - 1) / PAGE * PAGE;
   void* older = malloc(10);
   void* copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   memcpy(copy, code, size);
   FACT(mremap(copy, size, size, MREMAP_FIXED | MREMAP_MAYMOVE, code) == code);
   free(older);
   USE(malloc(1337));
}

// The name is jemalloc's too.
char* mallocx(size_t size)
{
   return memset(malloc(size), 'x', size);
}

static void call_own_mallocx(void)
{
   char* block = mallocx(10);
   FACT(block[9] == 'x');
   free(block);
}

int main(int argc, char** argv)
{
   (void)argc;
   if (mode_is(argv, "fibres")) {
      share_a_mapping_among_fibres();
   } else if (mode_is(argv, "clone")) {
      clone_onto_a_member();
   } else if (mode_is(argv, "relay")) {
      run_relay(NULL);
      pthread_exit(NULL);
   } else if (mode_is(argv, "copied-code")) {
      replace_code_by_a_copy();
   } else {
      call_own_mallocx();
   }
   return 0;
}
