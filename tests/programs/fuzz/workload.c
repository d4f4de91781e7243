// SPDX-License-Identifier: GPL-2.0-or-later
// A little of everything that a profile can hold: growth, sharing, a lost cycle, a pool and a mapping.

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "memlab.h"

typedef struct Node {
   struct Node* next;
   char* text;
} Node;

Node* g_list;
struct {
   char *shared, *inside;
} g_state;
char* g_arena;

static char* take(size_t size)
{
   g_arena += size;
   return g_arena - size;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are meant
static void lose_a_cycle(void)
{
   Node* node = calloc(1, sizeof *node);
   node->next = calloc(1, sizeof *node);
   node->next->next = node;
}

static void work(int depth)
{
   if (depth > 0)
      work(depth - 1);
   Node* node = calloc(1, 40000);
   *node = (Node){g_list, g_state.shared};
   g_list = node;
   free(realloc(malloc(10), 100));
   memset(take(64), 1, 64);
}

int main(void)
{
   g_arena = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   g_state.shared = malloc(300);
   g_state.inside = (char*)calloc(1, 200) + 40;
   lose_a_cycle();
   for (int round = 0; round < 5; round++) {
      work(1);
      MEMLAB_CHECKPOINT("round");
   }
}
// NOLINTEND(clang-analyzer-unix.Malloc)
