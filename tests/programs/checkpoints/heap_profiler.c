// SPDX-License-Identifier: GPL-2.0-or-later
// A program written for gperftools' heap profiler. Link it with -ltcmalloc.

#include "e2e/testing.h"

#include <gperftools/heap-profiler.h>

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

int main(void)
{
   setvbuf(stdout, NULL, _IONBF, 0);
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
