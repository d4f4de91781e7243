// SPDX-License-Identifier: GPL-2.0-or-later
// Every leak kind, from every libc allocator, by stacks that merge differently at each --leak-resolution.
#include "dropin.h"

#include <malloc.h>

// The tests pass this address to --ignore-ranges.
#define IGNORABLE_PAGE ((void*)0x30000000)

static void* volatile roots[8];

FRAME void lose_from_each_allocator(void)
{
   void* aligned = NULL;
   used(malloc(101));
   used(calloc(2, 51));
   used(realloc(used(malloc(8)), 103));
   used(realloc(used(malloc(500)), 104));
   used(realloc(used(NULL), 105));
   used(memalign(64, 106));
   REQUIRE(posix_memalign(&aligned, 128, 107) == 0);
   used(aligned_alloc(32, 128));
   used(valloc(109));
   used(reallocarray(used(NULL), 10, 11));
   used(strdup((const char*)used((void*)"a string of 21 bytes")));
   used(malloc(0));
   used(malloc(3000000));
}

FRAME void* grow_tree(int height) // NOLINT(misc-no-recursion)
{
   void* node = calloc(1, 48);
   for (int child = 0; height > 0 && child < 2; child++)
      store(node, child, grow_tree(height - 1));
   return used(node);
}

// The members are alike, so the records do not depend on which has the lowest address.
FRAME void lose_ring(int members)
{
   void* ring[4] = {NULL};
   for (int i = 0; i < members; i++)
      ring[i] = calloc(1, 56);
   for (int i = 0; i < members; i++)
      store(ring[i], 0, ring[(i + 1) % members]);
}

FRAME void point_in_every_way(void)
{
   roots[0] = calloc(1, 201);
   store(roots[0], 0, malloc(202));
   void* possible = calloc(1, 203);
   store(possible, 0, malloc(204));
   roots[1] = inside(possible, 40);
   roots[2] = inside(malloc(208), 208);
   roots[3] = malloc(0);
   void* upgraded = calloc(1, 206);
   store(upgraded, 0, malloc(207));
   roots[4] = inside(upgraded, 33);
   store(roots[0], 1, upgraded);
   store(used(calloc(1, 209)), 0, inside(malloc(210), 17));
}

FRAME void point_from_mappings(void)
{
   store(map_pages(1), 0, malloc(301));
   void* read_only = map_pages(1);
   store(read_only, 0, malloc(302));
   REQUIRE(mprotect(read_only, PAGE, PROT_READ) == 0);
   void* unaligned = used(malloc(303));
   memcpy(inside(map_pages(1), 3), (void*)&unaligned, sizeof unaligned);
   int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
   void* ignorable = mmap(IGNORABLE_PAGE, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
   REQUIRE(ignorable == IGNORABLE_PAGE);
   store(ignorable, 0, malloc(304));
   void* freed_holder = malloc(64);
   store(freed_holder, 0, malloc(305));
   free(used(freed_holder));
}

FRAME void lose_at_depth(int depth) // NOLINT(misc-no-recursion)
{
   if (depth > 0)
      lose_at_depth(depth - 1);
   else
      used(malloc(400));
   NO_TAIL_CALL();
}

INLINED void inlined_leaker(void)
{
   used(malloc(501));
}

FRAME void lose_inlined(void)
{
   inlined_leaker();
   NO_TAIL_CALL();
}

int main(void)
{
   lose_from_each_allocator();
   grow_tree(2);
   lose_ring(3);
   point_in_every_way();
   point_from_mappings();
   for (int depth = 0; depth < 16; depth += depth < 4 ? 1 : 5)
      lose_at_depth(depth);
   lose_inlined();
   return 0;
}
