// SPDX-License-Identifier: GPL-2.0-or-later
// Holds 4 MiB for a stretch with no allocation, and then is busy with small blocks for several times as long.
#include <stdlib.h>

enum { IDLE_ROUNDS = 500000, BUSY_ROUNDS = 1000000 };

int main(void)
{
   void* volatile block = malloc(4 << 20);
   for (volatile int round = 0; round < IDLE_ROUNDS; round++)
      continue;
   free(block);
   for (int round = 0; round < BUSY_ROUNDS; round++) {
      block = malloc(16);
      free(block);
   }
   return 0;
}
