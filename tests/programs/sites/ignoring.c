// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates and resizes in functions for --ignore-fn to name. Its peak is at the last allocation.
#include <stdlib.h>

void* buffer_new(size_t size);

static void* kept[4];

static void* counted(size_t size)
{
   return malloc(size);
}

static void* ignored(size_t size)
{
   return malloc(size);
}

static void* ignored_resize(void* block, size_t size)
{
   return realloc(block, size);
}

int main(int argc, char** argv)
{
   kept[0] = ignored_resize(ignored_resize(counted(6400), 64000), 128000);
   kept[1] = ignored_resize(NULL, 12800);
   kept[2] = ignored(19200);
   kept[3] = buffer_new(25600);
   free(counted(640000));
   if (argc > 1 && argv[1][0])
      free(kept[0]);
   return 0;
}
