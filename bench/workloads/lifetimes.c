// SPDX-License-Identifier: GPL-2.0-or-later
// "pause N" holds a list of N blocks, takes a checkpoint, and prints the longest time in milliseconds for
// which another thread stood still. "spawn N" prints the mean microseconds of N rounds of fork, exec and
// wait. lint-flags: -Imemlab

#include <memlab.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void** head;
static volatile int stops;

static double milliseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void* watch_clock(void* unused)
{
   double longest = 0;
   for (double before = milliseconds(), now; !stops; before = now) {
      usleep(200);
      now = milliseconds();
      longest = now - before > longest ? now - before : longest;
   }
   printf("%f\n", longest);
   return unused;
}

static int measure_pause(long count)
{
   while (count--) {
      void** node = malloc(16);
      *node = head;
      head = node;
   }
   pthread_t watcher;
   pthread_create(&watcher, NULL, watch_clock, NULL);
   usleep(10000);
   size_t number = MEMLAB_CHECKPOINT(NULL);
   stops = 1;
   pthread_join(watcher, NULL);
   return number == 0;
}

static int measure_spawn(long count)
{
   double start = milliseconds();
   for (long i = 0; i < count; i++) {
      if (fork() == 0)
         _exit(execl("/bin/true", "true", (char*)NULL));
      wait(NULL);
   }
   printf("%f\n", (milliseconds() - start) * 1e3 / (double)count);
   return 0;
}

int main(int argc, char** argv)
{
   if (argc != 3)
      return EXIT_FAILURE;
   long count = strtol(argv[2], NULL, 10);
   return strcmp(argv[1], "pause") == 0 ? measure_pause(count) : measure_spawn(count);
}
