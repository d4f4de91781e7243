// SPDX-License-Identifier: GPL-2.0-or-later
// Things that the tool's own writes and remapping must not change. Prints the same under memlab as natively.

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Node {
   struct Node* next;
} Node;

// Optimised, this keeps `last` in the red zone, and stores to it where a path without stores joins.
__attribute__((noinline)) Node* recent(Node* node, unsigned back)
{
   Node* last[4];
   for (unsigned i = 0; node; node = node->next)
      last[i++ & 3] = node;
   last[3] = NULL;
   return last[back]; // NOLINT(clang-analyzer-core.uninitialized.UndefReturn)
}

static void realloc_after_mprotect(void)
{
   char* block = aligned_alloc(4096, 16384);
   memset(block, 'x', 16384);
   mprotect(block, 8192, PROT_READ);
   mprotect(block, 8192, PROT_READ | PROT_WRITE);
   char* moved = realloc(block, 20000);
   printf("after realloc: %d\n", moved[0]);
   free(moved);
}

static void fork_after_madvise(void)
{
   enum { SIZE = 1 << 20 };
   char* volatile block = aligned_alloc(4096, SIZE);
   madvise(block, SIZE, MADV_DONTFORK);
   free(block);
   fflush(stdout);
   if (fork() == 0) {
      for (int i = 0; i < 60; i++) {
         block = malloc(SIZE);
         memset(block, 1, SIZE);
         free(block);
      }
      _exit(0);
   }
   int status;
   wait(&status);
   printf("child: %d\n", status);
}

// Counts the moves of a block that grows in small steps while another block is marked.
static void grow_in_steps(void)
{
   char* guarded = aligned_alloc(4096, 8192);
   mprotect(guarded, 4096, PROT_READ);
   char* block = NULL;
   int n_moves = 0;
   for (size_t size = 4096; size <= 4 << 20; size += 4096) {
      volatile size_t before = (size_t)block;
      block = realloc(block, size); // NOLINT(bugprone-suspicious-realloc-usage)
      n_moves += (size_t)block != before;
   }
   fprintf(stderr, "moves: %d\n", n_moves);
   free(block);
}

int main(int argc, char** argv)
{
   (void)argv;
   Node* node = calloc(1, sizeof(Node));
   printf("red zone: %d\n", recent(node, argc - 1) == node);
   free(node);
   fork_after_madvise();
   realloc_after_mprotect();
   grow_in_steps();
}
