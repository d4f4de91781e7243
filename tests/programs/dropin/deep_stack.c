// SPDX-License-Identifier: GPL-2.0-or-later
// Uses about a megabyte of stack and allocates at the deepest point.
#include "dropin.h"

FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
   char frame[10000];
   used(frame);
   if (depth > 0)
      descend(depth - 1);
   else
      free(used(malloc(64000)));
   NO_TAIL_CALL();
}

int main(void)
{
   descend(100);
   free(used(malloc(64)));
   return 0;
}
