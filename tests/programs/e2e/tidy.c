// SPDX-License-Identifier: GPL-2.0-or-later
// Frees all that it allocates.

#include "testing.h"

int main(void)
{
   void* block = malloc(100);
   USE(block);
   free(block);
   return 0;
}
