// SPDX-License-Identifier: GPL-2.0-or-later
// A program with its own allocator, whose realloc waits after it has moved a block and before it returns.

#include "e2e/testing.h"

#include <sys/mman.h>
#include <unistd.h>

enum { BLOCK_SPACE = 4096, WAIT_MICROSECONDS = 20000 };

void** table;

OWN_FRAME void* malloc(size_t size)
{
   return mmap(NULL, size + BLOCK_SPACE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
OWN_FRAME void* realloc(void* old, size_t size)
{
   void* block = malloc(size);
   memcpy(block, old, BLOCK_SPACE);
   memset(old, 0, BLOCK_SPACE);
   usleep(WAIT_MICROSECONDS);
   return block;
}

OWN_FRAME void free(void* block) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
   USE(block);
}

OWN_FRAME static void fill_table(void)
{
   table = malloc(1000);
   table[0] = malloc(333);
}

int main(void)
{
   fill_table();
   usleep(WAIT_MICROSECONDS);
   table = realloc(table, 2000); // NOLINT(bugprone-suspicious-realloc-usage)
   usleep(WAIT_MICROSECONDS);
   return 0;
}
