// SPDX-License-Identifier: GPL-2.0-or-later
// A list of as many 16-byte blocks as the first argument says, and as many checkpoints of it as the second.

#include <stdio.h>
#include <stdlib.h>
#include <valgrind/valgrind.h>

typedef struct Node {
   struct Node* next;
   long value;
} Node;

Node* head;

int main(int argc, char** argv)
{
   if (argc != 3)
      return EXIT_FAILURE;
   long count = strtol(argv[1], NULL, 10);
   for (long i = 0; i < count; i++) {
      Node* node = malloc(sizeof *node);
      if (!node)
         return EXIT_FAILURE;
      *node = (Node){head, i};
      head = node;
   }
   for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
      if (VALGRIND_MONITOR_COMMAND("checkpoint") != 0)
         return EXIT_FAILURE;
   printf("%ld\n", count);
   return 0;
}
