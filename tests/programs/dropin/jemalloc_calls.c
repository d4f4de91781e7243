// SPDX-License-Identifier: GPL-2.0-or-later
// Mixes jemalloc's own entry points with malloc and free, and loses one block from each that allocates.
#include "dropin.h"

#include <jemalloc/jemalloc.h>

FRAME void mix(void)
{
   free(used(mallocx(100, 0)));
   dallocx(used(malloc(100)), 0);
   sdallocx(used(malloc(100)), 100, 0);
   char* block = (char*)used(mallocx(100, MALLOCX_ZERO | MALLOCX_ALIGN(256)));
   REQUIRE((uintptr_t)block % 256 == 0 && block[99] == 0);
   REQUIRE(sallocx(block, 0) >= 100 && malloc_usable_size(block) >= 100 && nallocx(100, 0) >= 100);
   block[0] = 'x';
   block = (char*)used(rallocx(block, 5000, MALLOCX_ZERO | MALLOCX_ALIGN(512)));
   REQUIRE((uintptr_t)block % 512 == 0 && block[0] == 'x' && block[4999] == 0);
   size_t size = xallocx(block, 6000, 0, 0);
   REQUIRE(size >= 5000);
   memset(block, 1, size);
   free(used(realloc(block, 10)));

   // A program may fill all that nallocx promises.
   size = nallocx(1000, 0);
   block = (char*)used(malloc(1000));
   REQUIRE(malloc_usable_size(block) >= size);
   sdallocx(block, size, 0);
}

FRAME void use_controls(void)
{
   unsigned arena = 0;
   size_t size = sizeof arena;
   REQUIRE(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
   free(used(mallocx(100, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE)));
   NO_TAIL_CALL();
}

FRAME void lose_blocks(void)
{
   used(mallocx(1001, 0));
   used(rallocx(used(malloc(10)), 1002, 0));
}

int main(void)
{
   mix();
   use_controls();
   lose_blocks();
   puts("done");
   return 0;
}
