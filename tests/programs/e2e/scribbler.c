// SPDX-License-Identifier: GPL-2.0-or-later
// Writes before, after and into freed blocks. What it allocates, frees and loses is known all the same.

#include "testing.h"

enum { COUNT = 200 };

char* blocks[COUNT];

OWN_FRAME static void scribble(size_t address, size_t size)
{
   memset((void*)address, 0xA5, size);
}

OWN_FRAME static void abuse(size_t size)
{
   for (int i = 0; i < COUNT; i++)
      blocks[i] = malloc(size);
   for (int i = 0; i < COUNT; i++)
      scribble((size_t)blocks[i] - 16, size + 16 + 64);
   for (int i = 0; i < COUNT; i++) {
      size_t address = opaque((size_t)blocks[i]);
      free(blocks[i]);
      blocks[i] = NULL;
      scribble(address, size);
   }
}

int main(void)
{
   static const size_t sizes[] = {1, 16, 24, 100, 1000, 4096, 40000};
   for (int round = 0; round < 2; round++)
      for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
         abuse(sizes[i]);
   USE(malloc(1337));
   return 0;
}
