// SPDX-License-Identifier: GPL-2.0-or-later
// A linked list of as many 16-byte blocks as the argument says, live at exit: the leak search's worst case.

#include <stdio.h>
#include <stdlib.h>

typedef struct Node {
   struct Node* next;
   long value;
} Node;

Node* head;

int main(int argc, char** argv)
{
   long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
   for (long i = 0; i < count; i++) {
      Node* node = malloc(sizeof *node);
      if (!node)
         return EXIT_FAILURE;
      *node = (Node){head, i};
      head = node;
   }
   printf("%ld\n", count);
   return 0;
}
