// SPDX-License-Identifier: GPL-2.0-or-later
// Loses blocks under recursions of several depths. Two callers share each recursion.
#include <stdlib.h>

static void* volatile latest;

static void descend(int levels, size_t size) // NOLINT(misc-no-recursion)
{
   if (levels > 1)
      descend(levels - 1, size);
   else
      latest = malloc(size);
}

static void from_left(int levels, size_t size)
{
   descend(levels, size);
}

static void from_right(int levels, size_t size)
{
   descend(levels, size);
}

int main(void)
{
   // With malloc's own frame, these two are 12 and 13 frames deep.
   from_left(9, 1009);
   from_left(10, 1010);
   from_left(100, 2000);
   from_right(100, 3000);
   from_right(300, 5000);
   latest = NULL;
   return 0;
}
