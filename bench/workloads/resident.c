// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a list of so many blocks of such a size. For each line of its input, it prints in milliseconds the
// longest time for which it could not run since the line before.

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

void* head;

static double milliseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char** argv)
{
   if (argc != 3)
      return EXIT_FAILURE;
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   size_t size = strtoul(argv[2], NULL, 10);
   for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
      void** block = memset(malloc(size), 1, size);
      *block = head;
      head = block;
   }
   for (char line;;) {
      double longest = 0;
      for (int has_input = 0; has_input <= 0;) {
         double before = milliseconds();
         has_input = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1);
         double gap = milliseconds() - before;
         longest = gap > longest ? gap : longest;
      }
      if (read(STDIN_FILENO, &line, 1) != 1)
         return EXIT_SUCCESS;
      printf("%.1f\n", longest);
      fflush(stdout);
   }
}
