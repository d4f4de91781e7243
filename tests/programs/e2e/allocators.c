// SPDX-License-Identifier: GPL-2.0-or-later
// Loses one block from each C allocator, and frees another from each.

#define _GNU_SOURCE
#include <malloc.h>

#include "testing.h"

static void* by_posix_memalign(size_t size)
{
   void* block = NULL;
   return posix_memalign(&block, 64, size) ? NULL : block;
}

OWN_FRAME static void allocate_each(void (*dispose)(void*))
{
   dispose(malloc(1001));
   dispose(calloc(2, 501));
   dispose(realloc(malloc(8), 1003));
   dispose(reallocarray(malloc(8), 4, 251));
   dispose(memalign(64, 1005));
   dispose(by_posix_memalign(1006));
   dispose(aligned_alloc(64, 1024));
   dispose(valloc(1008));
   dispose(pvalloc(1009));
   dispose(malloc(0));
}

OWN_FRAME static void forget(void* block)
{
   USE(block);
}

int main(void)
{
   allocate_each(free);
   allocate_each(forget);
   return 0;
}
