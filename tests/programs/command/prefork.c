// SPDX-License-Identifier: GPL-2.0-or-later
// Peaks at start-up, then forks three workers that each lose an inherited block and have a lower peak of
// their own. The parent goes on to keep many more blocks from the stack of the one that the workers lost.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_UP = 8000000, WORK = 5000000, WORKERS = 3, ENTRIES = 101, ENTRY = 1000 };

void* volatile g_entries[ENTRIES];
static void* volatile sink;

static void use(size_t size)
{
   sink = malloc(size);
   free(sink);
   sink = NULL;
}

static void fork_workers(void)
{
   for (int worker = 0; worker < WORKERS; worker++) {
      if (fork() == 0) {
         g_entries[0] = NULL;
         use(WORK);
         exit(0);
      }
   }
}

int main(void)
{
   use(START_UP);
   for (int i = 0; i < ENTRIES; i++) {
      g_entries[i] = malloc(ENTRY);
      if (i == 0)
         fork_workers();
   }
   while (wait(NULL) > 0) {
   }
   return 0;
}
