// SPDX-License-Identifier: GPL-2.0-or-later
// A server with a steady grower, a cache that levels off, a sawtooth and a large start-up.
// `server N` serves N rounds with a checkpoint after each; `server` serves one for each line of input.
#include <stdio.h>
#include <stdlib.h>

#include "memlab.h"

enum { REQUESTS = 100, CACHE_SLOTS = 550, ROUNDS_PER_FLUSH = 5 };

typedef struct Node {
   struct Node* next;
} Node;

Node* g_sessions;
Node* g_batch;
void* g_cache[CACHE_SLOTS];
void* g_tables;

static void push(Node** list, Node* node)
{
   node->next = *list;
   *list = node;
}

static void open_session(void)
{
   push(&g_sessions, malloc(512)); // the grower
}

static void remember(void)
{
   static unsigned slot;
   slot = (slot + 1) % CACHE_SLOTS;
   free(g_cache[slot]);
   g_cache[slot] = malloc(4096); // the cache
}

static void enqueue(void)
{
   push(&g_batch, malloc(2048)); // the sawtooth
}

static void flush_batch(void)
{
   while (g_batch) {
      Node* next = g_batch->next;
      free(g_batch);
      g_batch = next;
   }
}

static void serve_round(int round)
{
   if (round == 1)
      g_tables = malloc(3 << 20); // the start-up
   if (round % ROUNDS_PER_FLUSH == 0)
      flush_batch();
   for (int request = 0; request < REQUESTS; request++) {
      open_session();
      remember();
      enqueue();
   }
}

int main(int argc, char** argv)
{
   int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
   for (int round = 0; round < rounds; round++) {
      serve_round(round);
      MEMLAB_CHECKPOINT("round");
   }
   char line[64];
   for (int round = 0; !rounds && fgets(line, sizeof line, stdin); round++) {
      serve_round(round);
      puts("served");
      fflush(stdout);
   }
   return 0;
}
