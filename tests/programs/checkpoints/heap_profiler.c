// SPDX-License-Identifier: GPL-2.0-or-later
// A program written for gperftools' heap profiler. Link it with -ltcmalloc.

#include "e2e/testing.h"

#include <gperftools/heap-profiler.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void* blocks[100];
static size_t n_blocks;

OWN_FRAME static void before_start(void)
{
   blocks[n_blocks++] = malloc(7 << 20);
}

OWN_FRAME static void fill_cache(void)
{
   for (int i = 0; i < 3; i++)
      blocks[n_blocks++] = malloc(1 << 20);
}

OWN_FRAME static void fill_queue(void)
{
   blocks[n_blocks++] = calloc(5, 1 << 20);
}

OWN_FRAME static void churn(void)
{
   void* block = malloc(1 << 20);
   USE(block);
   void* bigger = realloc(block, 2 << 20);
   USE(bigger);
   free(bigger);
}

static void print_profile_facts(void)
{
   char* text = GetHeapProfile();
   printf("[%.13s] queue=%d maps=%d\n", text, strstr(text, " 1:  5242880 [") != NULL,
      strstr(text, "\nMAPPED_LIBRARIES:\n") != NULL);
   free(text);
}

static void use_every_function(void)
{
   before_start();
   printf("running=%d\n", IsHeapProfilerRunning());
   HeapProfilerDump("too early");
   HeapProfilerStart("first");
   HeapProfilerStart("passed over");
   printf("running=%d\n", IsHeapProfilerRunning());
   fill_cache();
   churn();
   free(blocks[0]);
   HeapProfilerDump("one");
   fill_queue();
   fill_cache();
   HeapProfilerDump("two");
   print_profile_facts();
   HeapProfilerStop();
   printf("running=%d\n", IsHeapProfilerRunning());
   print_profile_facts();
   HeapProfilerStart("second");
   fill_queue();
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   if (mode_is(argv, "functions")) {
      use_every_function();
   } else if (mode_is(argv, "unwritable")) {
      HeapProfilerStart("missing/prefix");
      HeapProfilerDump(NULL);
   } else if (mode_is(argv, "fork")) {
      HeapProfilerStart("family");
      pid_t child = fork();
      if (child == 0)
         fill_queue();
      else
         printf("%d\n", waitpid(child, NULL, 0));
   } else if (mode_is(argv, "exec")) {
      HeapProfilerStart("first");
      fill_queue();
      HeapProfilerDump("before exec");
      execl(argv[0], argv[0], "functions", NULL);
   } else {
      printf("running=%d\n", IsHeapProfilerRunning());
      fill_cache();
      if (mode_is(argv, "signal"))
         raise(SIGUSR1);
      if (mode_is(argv, "slow"))
         sleep(3);
      churn();
      fill_queue();
   }
   return 0;
}
