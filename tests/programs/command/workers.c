// SPDX-License-Identifier: GPL-2.0-or-later
// Leaks 1,000 bytes and keeps 50,000, then forks three workers that leak 100, 200 and 300 more.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void* volatile config;
static void* volatile sink;

static void leak_before_fork(void)
{
   sink = malloc(1000);
   sink = NULL;
}

static void work(size_t worker)
{
   sink = malloc(100 * worker);
   sink = NULL;
}

int main(void)
{
   config = malloc(50000);
   leak_before_fork();
   for (size_t worker = 1; worker <= 3; worker++) {
      if (fork() == 0) {
         work(worker);
         return 0;
      }
   }
   while (wait(NULL) > 0) {
   }
   return 0;
}
