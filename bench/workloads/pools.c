// SPDX-License-Identifier: GPL-2.0-or-later
// A server loop on a private pool. Each request's words go into a search tree, which is summed and freed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define API __attribute__((noinline, noipa))

enum { STEP = 16, N_CLASSES = 16, SLAB_SIZE = 64 << 10, N_WORDS = 2000, N_REQUESTS = 1500 };

typedef struct {
   void* free_lists[N_CLASSES];
   char* next;
   char* end;
} Pool;

typedef struct Node {
   struct Node* children[2];
   char* word;
   size_t length;
} Node;

API void* pool_alloc(Pool* pool, size_t size)
{
   size_t steps = (size + STEP - 1) / STEP;
   void** block = pool->free_lists[steps];
   if (block) {
      pool->free_lists[steps] = *block;
      return block;
   }
   if ((size_t)(pool->end - pool->next) < steps * STEP) {
      pool->next = malloc(SLAB_SIZE);
      pool->end = pool->next + SLAB_SIZE;
   }
   pool->next += steps * STEP;
   return pool->next - steps * STEP;
}

API void pool_free(Pool* pool, void* block, size_t size)
{
   void** list = &pool->free_lists[(size + STEP - 1) / STEP];
   *(void**)block = *list;
   *list = block;
}

static void insert(Pool* pool, Node** link, const char* word, size_t length)
{
   while (*link)
      link = &(*link)->children[strcmp(word, (*link)->word) > 0];
   *link = pool_alloc(pool, sizeof(Node));
   **link = (Node){.word = memcpy(pool_alloc(pool, length + 1), word, length + 1), .length = length};
}

static size_t sum_and_free(Pool* pool, Node* node) // NOLINT(misc-no-recursion)
{
   if (!node)
      return 0;
   size_t sum = node->length + sum_and_free(pool, node->children[0]) + sum_and_free(pool, node->children[1]);
   pool_free(pool, node->word, node->length + 1);
   pool_free(pool, node, sizeof(Node));
   return sum;
}

int main(void)
{
   static Pool pool;
   unsigned random = 1;
   size_t total = 0;
   for (int request = 0; request < N_REQUESTS; request++) {
      Node* root = NULL;
      for (int i = 0; i < N_WORDS; i++) {
         char word[40];
         size_t length = 3 + (random >> 20) % 30;
         for (size_t at = 0; at < length; at++) {
            random = random * 1103515245 + 12345;
            word[at] = (char)('a' + (random >> 16) % 26);
         }
         word[length] = '\0';
         insert(&pool, &root, word, length);
      }
      total += sum_and_free(&pool, root);
   }
   printf("%zu\n", total);
   return 0;
}
