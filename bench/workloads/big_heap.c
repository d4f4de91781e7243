// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a list of blocks. The arguments are their number, their least and greatest size, and what to leave in
// the file "figure":
//
//    resident   the bytes by which the process has grown, for each block
//    pause      the longest time in ms that a running thread stood still for a checkpoint

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "memlab.h"

enum { CHECKPOINTS = 3 };

void** head;

static atomic_int is_done;

static double milliseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double resident_bytes(void)
{
   char line[256];
   FILE* file = fopen("/proc/self/statm", "r");
   if (!file || !fgets(line, sizeof line, file) || fclose(file) != 0)
      abort();
   return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void* take_checkpoints(void* unused)
{
   for (int i = 0; i < CHECKPOINTS; i++)
      if (!MEMLAB_CHECKPOINT(NULL) && MEMLAB_IS_RUNNING())
         abort();
   is_done = 1;
   return unused;
}

static double longest_pause(void)
{
   pthread_t thread;
   double longest = 0;
   double last = milliseconds();
   if (pthread_create(&thread, NULL, take_checkpoints, NULL) != 0)
      abort();
   while (!is_done) {
      double now = milliseconds();
      longest = now - last > longest ? now - last : longest;
      last = now;
   }
   pthread_join(thread, NULL);
   return longest;
}

int main(int argc, char** argv)
{
   if (argc != 5)
      return EXIT_FAILURE;
   long count = strtol(argv[1], NULL, 10);
   size_t least = strtoul(argv[2], NULL, 10);
   size_t n_sizes = strtoul(argv[3], NULL, 10) - least + 1;
   double before = resident_bytes();
   unsigned random = 1;
   for (long i = 0; i < count; i++) {
      random = random * 1664525 + 1013904223;
      size_t size = least + (random >> 8) % n_sizes;
      void** block = malloc(size);
      if (!block)
         return EXIT_FAILURE;
      memset(block, 0, size);
      *block = head;
      head = block;
   }
   double figure =
      strcmp(argv[4], "pause") == 0 ? longest_pause() : (resident_bytes() - before) / (double)count;
   FILE* file = fopen("figure", "w");
   if (!file || fprintf(file, "%f\n", figure) < 0 || fclose(file) != 0)
      return EXIT_FAILURE;
   printf("%ld\n", count);
   return 0;
}
