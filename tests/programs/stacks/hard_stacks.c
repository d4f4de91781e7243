// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates from stacks that are hard to walk. It runs with against_libgcc.c, and with -DPLUGIN it is a
// plugin.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "native/stacks/stacks.h"

static void* volatile sink;

ALWAYS_INLINE void allocate(void)
{
   sink = malloc(1);
   free(sink);
   sink = NULL;
}

#ifdef PLUGIN

// Both plugins have the same addresses, but not the same frame.
void plugin(void)
{
   volatile char room[PLUGIN];
   room[0] = 0;
   allocate();
   room[1] = room[0];
}

#else

extern __thread const Stack* last_stack;
extern __thread int trusts_libgcc;
const char* object_of(Addr ip, UInt epoch);

static NEVER_INLINE void leaf(void)
{
   allocate();
}

static void descend(unsigned path);

// Equal frames, so that many stacks end at one stack pointer.
static NEVER_INLINE void go_left(unsigned path) // NOLINT(misc-no-recursion)
{
   descend(path);
   sink = (void*)1;
}

static NEVER_INLINE void go_right(unsigned path) // NOLINT(misc-no-recursion)
{
   descend(path);
   sink = (void*)2;
}

static NEVER_INLINE void descend(unsigned path) // NOLINT(misc-no-recursion)
{
   if (path <= 1)
      allocate();
   else
      (path & 1 ? go_left : go_right)(path >> 1);
   sink = NULL;
}

static NEVER_INLINE void with_alloca(size_t size, void (*next)(void))
{
   sink = __builtin_alloca(size);
   next();
   sink = NULL;
}

static volatile size_t some_size = 100;

static NEVER_INLINE void realigned(void (*next)(void))
{
   _Alignas(128) char aligned[128];
   sink = aligned;
   sink = __builtin_alloca(some_size);
   with_alloca(some_size, next);
   sink = NULL;
}

static void realigned_leaf(void)
{
   realigned(leaf);
}

static NEVER_INLINE void with_huge_frame(void)
{
   char room[1 << 20];
   sink = room;
   leaf();
   sink = NULL;
}

static void* ordinary_stacks(void* unused)
{
   for (volatile int round = 0; round < 2; round++) {
      for (unsigned path = 1; path < 600; path++)
         descend(path);
      descend(~0U);
      for (size_t size = 16; size < 256; size += 16)
         with_alloca(size, realigned_leaf);
      with_huge_frame();
   }
   return unused;
}

static void on_signal(int number)
{
   leaf();
   assert(number == SIGUSR2 || raise(SIGUSR2) == 0);
   sink = NULL;
}

static void in_signal_handlers(void)
{
   static char other_stack[1 << 17];
   sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
   sigaction(
      SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
   for (volatile int round = 0; round < 3; round++)
      assert(raise(SIGUSR1) == 0);
}

static void coroutine(void)
{
   for (volatile int round = 0; round < 2; round++)
      with_alloca(10000, leaf);
   sink = NULL;
}

static void in_coroutine(void)
{
   enum { PAGE = 1 << 16, SIZE = 2 * PAGE };
   char* stack = mmap(NULL, SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   munmap(stack + SIZE, PAGE);
   ucontext_t back;
   ucontext_t context;
   getcontext(&context);
   context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
   context.uc_link = &back;
   makecontext(&context, coroutine, 0);
   trusts_libgcc = 0;
   swapcontext(&back, &context);
   trusts_libgcc = 1;
   assert(last_stack->n_ips == 4);
   munmap(stack, SIZE);
}

static void plugins_in_turn(char** paths)
{
   Stack stacks[6];
   for (int turn = 0; turn < 6; turn++) {
      void* library = dlopen(paths[turn / 2 % 2], RTLD_NOW);
      ((void (*)(void))dlsym(library, "plugin"))();
      memcpy(&stacks[turn], last_stack, offsetof(Stack, ips) + sizeof(Addr));
      dlclose(library);
   }
   for (int turn = 0; turn < 6; turn++) {
      assert(strcmp(object_of(stacks[turn].ips[0], stacks[turn].epoch), paths[turn / 2 % 2]) == 0);
      // qemu gives no address out twice.
      if (stacks[turn].ips[0] == stacks[0].ips[0])
         assert((stacks[turn].tenants == stacks[0].tenants) == (turn / 2 % 2 == 0));
      else
         assert(getenv("EMULATED"));
   }
}

#ifndef __arm__

// Calls its first argument with its second in the frame pointer, or else with a proper chain.
__attribute__((visibility("hidden"))) extern const char generated[], generated_end[];
#ifdef __x86_64__
__asm__(".section .rodata; generated: push %rbp; mov %rsp, %rbp; test %rsi, %rsi; cmovnz %rsi, %rbp;"
        "call *%rdi; pop %rbp; ret; generated_end: .text");
#else
__asm__(".section .rodata; .balign 4; generated: stp x29, x30, [sp, -48]!; mov x29, sp; cmp x1, 0;"
        "csel x29, x1, x29, ne; blr x0; ldp x29, x30, [sp], 48; ret; generated_end: .text");
#endif

static NEVER_INLINE void in_generated_code(void)
{
   char* code = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   mprotect(code + (1 << 16), 1 << 16, PROT_NONE);
   memcpy(code, generated, generated_end - generated);
   __builtin___clear_cache(code, code + 4096);
   leaf();
   const Stack* direct = last_stack;
   Addr loop[2] = {(Addr)loop, (Addr)&loop};
   const Addr frame_pointers[] = {0, 0, 1, 8, ~7UL, (Addr)code + (1 << 16) - 8, (Addr)loop, (Addr)&sink, 0};
   trusts_libgcc = 0;
   for (size_t i = 0; i < COUNT_OF(frame_pointers); i++) {
      ((void (*)(void (*)(void), Addr))code)(leaf, frame_pointers[i]);
      assert(last_stack->n_ips == (frame_pointers[i] ? 2 : direct->n_ips + 1));
      assert(frame_pointers[i] || last_stack->ips[3] == direct->ips[2]);
   }
   trusts_libgcc = 1;
}

#endif

#ifdef __x86_64__

// The trap flag raises SIGTRAP after each instruction: in prologues, the PLT, the loader and the vDSO.
void toggle_stepping(void);
__asm__(".text; toggle_stepping: .cfi_startproc; pushf; .cfi_adjust_cfa_offset 8; xorl $0x100, (%rsp); popf;"
        ".cfi_adjust_cfa_offset -8; ret; .cfi_endproc");

static NEVER_INLINE void step_by_step(void)
{
   struct timespec now;
   toggle_stepping();
   clock_gettime(CLOCK_MONOTONIC, &now);
   realigned((void (*)(void))getppid);
   toggle_stepping();
}

#else

static NEVER_INLINE void step_by_step(void)
{
   assert(raise(SIGTRAP) == 0);
}

#endif

int main(int argc, char** argv)
{
   pthread_t thread;
   pthread_create(&thread, NULL, ordinary_stacks, NULL);
   ordinary_stacks(NULL);
   pthread_join(thread, NULL);
   in_signal_handlers();
   in_coroutine();
   assert(argc == 3);
   plugins_in_turn(argv + 1);
#ifndef __arm__
   in_generated_code();
#endif
   step_by_step();
   return 0;
}

#endif
