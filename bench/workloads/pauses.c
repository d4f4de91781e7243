// SPDX-License-Identifier: GPL-2.0-or-later
// Checkpoints a list of as many 16-byte blocks as the argument says. The file "pause" gets the mean pause,
// in milliseconds per million blocks.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <valgrind/valgrind.h>

#define CHECKPOINTS 5

typedef struct Node {
   struct Node* next;
   long value;
} Node;

Node* head;

static double milliseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char** argv)
{
   if (argc != 2)
      return EXIT_FAILURE;
   long count = strtol(argv[1], NULL, 10);
   for (long i = 0; i < count; i++) {
      Node* node = malloc(sizeof *node);
      if (!node)
         return EXIT_FAILURE;
      *node = (Node){head, i};
      head = node;
   }

   double start = milliseconds();
   for (int i = 0; i < CHECKPOINTS; i++)
      if (VALGRIND_MONITOR_COMMAND("checkpoint") != 0)
         return EXIT_FAILURE;
   double pause = (milliseconds() - start) / CHECKPOINTS;

   FILE* figure = fopen("pause", "w");
   if (!figure)
      return EXIT_FAILURE;
   fprintf(figure, "%f\n", pause * 1e6 / (double)count);
   if (fclose(figure) != 0)
      return EXIT_FAILURE;
   printf("%ld\n", count);
   return 0;
}
