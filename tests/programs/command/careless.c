// SPDX-License-Identifier: GPL-2.0-or-later
// Does what each argument says, and at last loses 1,001 bytes. Each step loses a size of its own.
#include <memlab.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

static void* volatile sink;

static void lose(size_t size)
{
   sink = malloc(size);
   sink = NULL;
}

static void* free_wildly(void* unused)
{
   sink = (void*)&sink;
   free(sink); // NOLINT(clang-analyzer-unix.Malloc)
   return unused;
}

static void take_step(const char* step)
{
   if (strcmp(step, "error") == 0) {
      pthread_t thread;
      pthread_create(&thread, NULL, free_wildly, NULL);
      pthread_join(thread, NULL);
      fputs("==1== my own words\n", stderr);
   } else if (strcmp(step, "fork") == 0) {
      if (fork() == 0) {
         lose(1002);
         exit(0);
      }
      wait(NULL);
   } else if (strcmp(step, "search") == 0) {
      lose(1003);
      VALGRIND_DO_LEAK_CHECK;
   } else if (strcmp(step, "scope") == 0) {
      size_t scope = MEMLAB_LEAK_SCOPE_BEGIN();
      lose(1004);
      MEMLAB_LEAK_SCOPE_END(scope, "mine");
      getchar();
   }
}

int main(int argc, char** argv)
{
   for (int i = 1; i < argc; i++)
      take_step(argv[i]);
   lose(1001);
   return 0;
}
