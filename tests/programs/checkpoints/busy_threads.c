// SPDX-License-Identifier: GPL-2.0-or-later
// Threads that each keep the only pointer to a block in an awkward place, while checkpoints are taken.
// lint-flags: -Imemlab

#include "e2e/testing.h"

#include <memlab.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { N_CHECKPOINTS = 12, SIGNAL_STACK_SIZE = 1 << 16 };

static atomic_int n_ready;
static int never_written[2];

static void block_for_ever(void)
{
   char character;
   n_ready++;
   USE(read(never_written[0], &character, 1));
}

OWN_FRAME static void* in_system_call(void* unused)
{
   void* block = malloc(1001);
   USE(block);
   block_for_ever();
   free(block);
   return unused;
}

OWN_FRAME static void* in_register(void* unused)
{
   void* block = malloc(1002);
   for (n_ready++;;)
      __asm__ volatile("" : "+r"(block));
   return unused;
}

OWN_FRAME static void* in_vector_register(void* unused)
{
   void* block = malloc(1003);
   n_ready++;
   __asm__ volatile("movq %0, %%xmm5; xor %0, %0; 1: jmp 1b" : "+a"(block) : : "xmm5");
   return unused;
}

OWN_FRAME static void* in_red_zone(void* unused)
{
   void* block = malloc(1004);
   n_ready++;
   __asm__ volatile("mov %0, -40(%%rsp); xor %0, %0; 1: jmp 1b" : "+a"(block) : : "memory");
   return unused;
}

// As in a leaf function with an inline system call.
OWN_FRAME static void* in_red_zone_in_system_call(void* unused)
{
   void* block = malloc(1005);
   n_ready++;
   __asm__ volatile("mov %0, -40(%%rsp); 1: mov %1, %%eax; syscall; jmp 1b"
                    : "+a"(block)
                    : "i"(SYS_pause)
                    : "rcx", "r11", "memory");
   return unused;
}

static void on_signal(int number)
{
   (void)number;
   block_for_ever(); // NOLINT(bugprone-signal-handler)
}

OWN_FRAME static void* under_signal_handler(void* uses_own_stack)
{
   static char stack[SIGNAL_STACK_SIZE];
   if (uses_own_stack)
      sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
   void* block = malloc(uses_own_stack ? 1007 : 1006);
   USE(block);
   pthread_kill(pthread_self(), SIGUSR1);
   free(block);
   return NULL;
}

OWN_FRAME static void* allocating(void* unused)
{
   for (n_ready++;;) {
      void* block = malloc(1008);
      USE(block);
      void* bigger = realloc(block, 1009);
      USE(bigger);
      free(bigger);
   }
   return unused;
}

int main(void)
{
   static void* (*const jobs[])(void*) = {under_signal_handler, under_signal_handler, in_system_call,
      in_register, in_vector_register, in_red_zone, in_red_zone_in_system_call, allocating};
   enum { N_JOBS = sizeof jobs / sizeof *jobs };
   USE(pipe(never_written));
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
   for (size_t i = 0; i < N_JOBS; i++) {
      pthread_t thread;
      pthread_create(&thread, NULL, jobs[i], i == 0 ? &n_ready : NULL);
   }
   while (n_ready < N_JOBS)
      usleep(1000);
   for (int i = 0; i < N_CHECKPOINTS; i++) {
      usleep(1000);
      MEMLAB_CHECKPOINT(NULL);
   }
   return 0;
}
