// SPDX-License-Identifier: GPL-2.0-or-later
// Takes checkpoints while two lists change places in size, one of them while a frame points at its head.

#include "memlab.h"

#include <stdlib.h>

typedef struct Node {
   struct Node* next;
} Node;

Node *g_steady, *g_growing;

static void push(Node** list, int count)
{
   for (int i = 0; i < count; i++) {
      Node* node = malloc(100);
      node->next = *list;
      *list = node;
   }
}

int main(void)
{
   push(&g_steady, 150);
   for (int round = 0; round < 3; round++) {
      push(&g_growing, 100);
      Node* volatile borrowed = round == 1 ? g_growing : NULL;
      MEMLAB_CHECKPOINT("round");
      (void)borrowed;
   }
   return 0;
}
