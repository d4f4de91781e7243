// SPDX-License-Identifier: GPL-2.0-or-later
// Leak scopes around stretches of code that do and do not leak. Prints what each scope gives.
// lint-flags: -Imemlab

#include "e2e/testing.h"

#include <memlab.h>
#include <pthread.h>

void* volatile global;

OWN_FRAME static void leak(size_t size)
{
   USE(malloc(size));
}

OWN_FRAME static void tidy(void)
{
   void* block = malloc(50);
   USE(block);
   free(block);
}

OWN_FRAME static void leak_one(void)
{
   leak(101);
}

OWN_FRAME static void keep_one(void)
{
   global = malloc(102);
}

OWN_FRAME static void lose_older(void)
{
   global = NULL;
}

OWN_FRAME static void leak_pair(void)
{
   void** parent = malloc(103);
   *parent = malloc(104);
   USE(parent);
}

OWN_FRAME static void leak_empty(void)
{
   leak(0);
}

static void* leak_in_thread(void* unused)
{
   leak(105);
   return unused;
}

OWN_FRAME static void start_thread(void)
{
   pthread_t thread;
   pthread_create(&thread, NULL, leak_in_thread, NULL);
   pthread_join(thread, NULL);
}

OWN_FRAME static void leak_unprofiled(void)
{
   MEMLAB_STOP_PROFILING();
   leak(106);
   MEMLAB_START_PROFILING();
}

static void check(const char* label, void (*stretch)(void))
{
   memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
   stretch();
   printf("%s %zu\n", label, MEMLAB_LEAK_SCOPE_END(scope, label));
}

OWN_FRAME static void nest(void)
{
   leak(107);
   check("inner", tidy);
}

int main(int argc, char** argv)
{
   (void)argc;
   if (mode_is(argv, "one")) {
      check("line\nbreak %s", leak_one);
      return 0;
   }
   if (mode_is(argv, "twice")) {
      memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
      MEMLAB_LEAK_SCOPE_END(scope, NULL);
      return (int)MEMLAB_LEAK_SCOPE_END(scope, NULL);
   }
   leak(100);
   check("tidy", tidy);
   check("one", leak_one);
   check("again", leak_one);
   check("kept", keep_one);
   check("older", lose_older);
   check("pair", leak_pair);
   check("empty", leak_empty);
   check("thread", start_thread);
   check("unprofiled", leak_unprofiled);
   check("outer", nest);
   return 0;
}
