// SPDX-License-Identifier: GPL-2.0-or-later
// Its own malloc gives a block as near to the end of a 32-bit address space as it can get.

#include "e2e/testing.h"

#include <stdint.h>
#include <sys/mman.h>

enum { SIZE = 1 << 16 };

static void* volatile kept;

OWN_FRAME void* malloc(size_t size)
{
   for (uintptr_t at = 0xFFFE0000;; at -= SIZE)
      if (mmap((void*)at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == (void*)at)
         return (void*)at;
}

int main(void)
{
   kept = malloc(SIZE);
   return 0;
}
