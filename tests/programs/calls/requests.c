// SPDX-License-Identifier: GPL-2.0-or-later
// A server's start-up and its requests, with callgrind's client requests between them.

#include "calls.h"
#include "memlab.h"

#include <stdlib.h>
#include <valgrind/callgrind.h>

static void* volatile kept;

FUNCTION static void start_up(void)
{
   kept = malloc(5000);
   kept = NULL;
   work(5000);
   sink = 0;
}

FUNCTION static void write_log(void)
{
   work(20);
   sink = 0;
}

FUNCTION static void handle_request(int depth)
{
   if (depth > 0)
      handle_request(depth - 1);
   kept = malloc(10);
   kept = NULL;
   write_log();
   work(100);
   sink = 0;
}

FUNCTION static void serve(int n_requests)
{
   static void (*volatile handler)(int) = handle_request;
   for (int i = 0; i < n_requests; i++) {
      if (i % 2)
         handler(1);
      else
         handle_request(1);
   }
   sink = 0;
}

FUNCTION static void plain(void)
{
   start_up();
   serve(4);
}

FUNCTION static void zero(void)
{
   start_up();
   CALLGRIND_ZERO_STATS;
   serve(4);
}

FUNCTION static void toggle(void)
{
   start_up();
   CALLGRIND_TOGGLE_COLLECT;
   serve(4);
   CALLGRIND_TOGGLE_COLLECT;
   serve(9);
}

FUNCTION static void start_and_stop(void)
{
   start_up();
   CALLGRIND_START_INSTRUMENTATION;
   serve(4);
   CALLGRIND_STOP_INSTRUMENTATION;
   serve(9);
}

FUNCTION static void dumps(void)
{
   start_up();
   CALLGRIND_DUMP_STATS;
   serve(4);
   CALLGRIND_DUMP_STATS_AT("four\nrequests");
   serve(9);
}

FUNCTION static void checkpoint(void)
{
   serve(4);
   MEMLAB_CHECKPOINT("four requests");
   serve(9);
}

MAIN(CASE(plain), CASE(checkpoint), CASE(zero), CASE(toggle), CASE(start_and_stop), CASE(dumps))
