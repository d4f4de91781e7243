// SPDX-License-Identifier: GPL-2.0-or-later
// Frees a block and maps as much, for a limit on address space that has no room for both.

#include "testing.h"

#include <sys/mman.h>

enum { SIZE = 1 << 30 };

int main(void)
{
   void* block = malloc(SIZE);
   FACT(block != NULL);
   free(block);
   FACT(mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
   return 0;
}
