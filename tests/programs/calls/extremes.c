// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks that are very deep, endless tail calls, a library that goes away, and a server that is killed.

#include "calls.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static void* volatile kept;

FUNCTION static void dive(long depth)
{
   if (depth > 1)
      dive(depth - 1);
   else
      kept = malloc(24);
   sink = depth;
}

FUNCTION static void deep(void)
{
   dive(1000000);
}

static void pong(long n);

FUNCTION static void ping(long n)
{
   if (n > 0)
      pong(n - 1);
}

FUNCTION static void pong(long n)
{
   ping(n);
}

FUNCTION static void endless(void)
{
   ping(2000000);
}

FUNCTION static void plugins(void)
{
   for (int i = 0; i < 4; i++) {
      void* library = dlopen(getenv(i % 2 ? "SECOND" : "FIRST"), RTLD_NOW);
      void (*const* entry)(void) = dlsym(library, "plugin_entry");
      (*entry)();
      dlclose(library);
   }
}

FUNCTION static void answer(void)
{
   kept = malloc(1000);
   work(1000);
}

FUNCTION static void serve(void)
{
   for (char request; read(0, &request, 1) == 1;) {
      answer();
      puts("done");
      fflush(stdout);
   }
}

MAIN(CASE(deep), CASE(endless), CASE(plugins), CASE(serve))
