// SPDX-License-Identifier: GPL-2.0-or-later
// Takes and returns pages by mmap, mremap, munmap, brk and malloc.
#include "dropin.h"

enum { MIB_PAGES = 256 };
static const size_t mib = (size_t)MIB_PAGES * PAGE;

FRAME char* map_region(void)
{
   return (char*)used(map_pages((size_t)40 * MIB_PAGES));
}

FRAME void grow_region(void)
{
   REQUIRE(mremap(map_pages(MIB_PAGES), mib, 12 * mib, MREMAP_MAYMOVE) != MAP_FAILED);
}

FRAME void move_break(void)
{
   REQUIRE((intptr_t)sbrk((intptr_t)(3 * mib)) != -1);
}

// glibc maps this one by itself, and takes the small ones from the break.
FRAME void* use_malloc(void)
{
   for (int i = 0; i < 1000; i++)
      used(malloc(1000));
   return used(malloc(20 * mib));
}

int main(void)
{
   char* region = map_region();
   munmap(region + 10 * mib, 5 * mib);
   grow_region();
   void* big = use_malloc();
   move_break();
   free(big);
   munmap(region, 10 * mib);
   return 0;
}
