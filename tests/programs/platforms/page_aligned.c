// SPDX-License-Identifier: GPL-2.0-or-later
// Loses one block from valloc.
#include <stdlib.h>

int main(void)
{
   void* volatile block = valloc(1008);
   block = NULL;
   return block != NULL; // NOLINT(clang-analyzer-unix.Malloc)
}
