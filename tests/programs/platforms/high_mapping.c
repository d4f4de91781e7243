// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps 77 bytes from a mapping as near to the end of a 32-bit address space as it can get.

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SIZE = 1 << 17 };

int main(void)
{
   for (uintptr_t hint = 0xFFFC0000;; hint -= SIZE) {
      void** mapping = mmap((void*)hint, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if ((uintptr_t)mapping == hint) {
         *mapping = malloc(77);
         return 0;
      }
      munmap((void*)mapping, SIZE);
   }
}
