// SPDX-License-Identifier: GPL-2.0-or-later
// The program that tests/unit/probe/probe_tool.c examines. Compile with -O0.
#include "../../unit/probe/probe_request.h"

#include <signal.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

char probed_data[PROBE_DATA_SIZE] = "data";
static ClientFacts facts;

// Without it, the stack pointer would equal the frame pointer and a mix-up would not show.
#define TAKE_ROOM() __asm__ volatile("" : : "r"(__builtin_alloca(64)))

void probed(void)
{
   TAKE_ROOM();
   facts.function = (void*)probed;
   facts.return_address = __builtin_return_address(0);
   facts.caller_sp = __builtin_dwarf_cfa();
   VALGRIND_DO_CLIENT_REQUEST_STMT(PROBE_REQUEST, &facts, 0, 0, 0, 0);
}

void probed_by_another_name(void) __attribute__((alias("probed")));

static void discarded(void)
{
}

static void kept(void)
{
}

static void chased(void)
{
}

static void (*choose(void))(void)
{
   return chased;
}

void indirect(void) __attribute__((ifunc("choose")));

static void call_each(void)
{
   discarded();
   kept();
   chased();
}

static void on_signal(__attribute__((unused)) int number)
{
}

int main(void)
{
   TAKE_ROOM();
   facts.caller_fp = __builtin_frame_address(0);
   facts.first_break = sbrk(12345);
   facts.current_break = sbrk(0);
   call_each();
   probed();
   call_each();
   signal(SIGUSR2, on_signal);
   return raise(SIGUSR2);
}
