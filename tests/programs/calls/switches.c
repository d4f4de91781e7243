// SPDX-License-Identifier: GPL-2.0-or-later
// Coroutines that start in the middle of a function, as Boost's do: very many, and a very deep one. amd64
// only.

#include "calls.h"

enum { N_COROUTINES = 100000, SMALL_WORDS = 64, DEPTH = 500000 };

void switch_stack(void** saved, void* next);
extern char trampoline[];

__asm__(".pushsection .text; .globl switch_stack, trampoline; .type switch_stack,@function\n"
        "switch_stack: push %rbp; push %rbx; mov %rsp,(%rdi); mov %rsi,%rsp; pop %rbx; pop %rbp; pop %r8\n"
        "jmp *%r8; .size switch_stack,.-switch_stack\n"
        ".type starter,@function; starter: nop; trampoline: call *%rbx; ud2; .size starter,.-starter\n"
        ".popsection");

static void* scheduler;
static void* coroutine;

FUNCTION static void yield(void)
{
   switch_stack(&coroutine, scheduler);
}

FUNCTION static void resume(void)
{
   switch_stack(&scheduler, coroutine);
}

static void start(void (*body)(void), void** stack_end)
{
   stack_end[-1] = trampoline;
   stack_end[-3] = (void*)body;
   coroutine = stack_end - 3;
   resume();
}

// Static data lies below the main stack, so each yield goes to a place above all of the coroutine's frames.
static void* stacks[N_COROUTINES * SMALL_WORDS];

FUNCTION static void wait_for_ever(void)
{
   work(3);
   yield();
}

FUNCTION static void many(void)
{
   for (long i = 1; i <= N_COROUTINES; i++)
      start(wait_for_ever, stacks + i * SMALL_WORDS);
}

FUNCTION static void sink_in(void)
{
   yield();
   if (sink >= 0)
      sink_in();
}

FUNCTION static void deep(void)
{
   start(sink_in, stacks + (long)N_COROUTINES * SMALL_WORDS);
   for (int i = 0; i < DEPTH; i++)
      resume();
}

MAIN(CASE(many), CASE(deep))
