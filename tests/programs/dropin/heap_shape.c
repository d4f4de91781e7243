// SPDX-License-Identifier: GPL-2.0-or-later
// A heap that grows, peaks and shrinks through wrappers, recursion, inlining and realloc.
// Sizes are multiples of 64, so neither tool rounds them. The argument adds that many small allocations.
#include "dropin.h"

#include <malloc.h>

static void* blocks[64];
static int count;

INLINED void keep(void* block)
{
   blocks[count++] = used(block);
}

FRAME void* wrap_inner(size_t size)
{
   return used(malloc(size));
}

FRAME void* wrap_outer(size_t size)
{
   return used(wrap_inner(size));
}

INLINED void* inlined_wrapper(size_t size)
{
   return used(malloc(size));
}

FRAME void load_tables(void)
{
   keep(wrap_outer(64000));
   keep(wrap_inner(32000));
   keep(calloc(100, 128));
   keep(inlined_wrapper(19200));
}

FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
   if (depth > 0)
      descend(depth - 1);
   else
      keep(malloc(25600));
   NO_TAIL_CALL();
}

FRAME void add_small_things(void)
{
   keep(malloc(64));
   keep(malloc(128));
   keep(malloc(192));
   keep(malloc(5120));
}

FRAME void* scratch_buffer(void)
{
   return used(malloc(6400));
}

FRAME void grow_buffer(void)
{
   keep(realloc(scratch_buffer(), 44800));
}

FRAME void spike(void)
{
   free(used(malloc(128000)));
   NO_TAIL_CALL();
}

FRAME void churn(long rounds)
{
   for (long round = 0; round < rounds; round++)
      free(used(malloc(640)));
}

int main(int argc, char** argv)
{
   load_tables();
   descend(2);
   descend(40);
   add_small_things();
   grow_buffer();
   spike();
   churn(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
   while (count > 2)
      free(blocks[--count]);
   return 0;
}
