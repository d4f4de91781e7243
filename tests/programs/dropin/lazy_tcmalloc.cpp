// SPDX-License-Identifier: GPL-2.0-or-later
// A library that starts as tcmalloc 2.16 and 2.17 do, for systems that have another version: it calls its own
// tc_malloc until that has set it up, and takes its first memory by sbrk if it can.
#include "dropin.h"

enum { ARENA_PAGES = 16384, MAX_TRIES = 100 };

static char* volatile arena;
static volatile int n_freed;

struct SbrkSysAllocator {
   OPAQUE void* Alloc(size_t size, size_t* granted, size_t alignment);
};

struct MallocExtension {
   OPAQUE static void* instance();
};

void* SbrkSysAllocator::Alloc(size_t size, size_t*, size_t)
{
   void* memory = sbrk((intptr_t)size);
   return (intptr_t)memory == -1 ? nullptr : memory;
}

FRAME void* tc_malloc(size_t)
{
   if (!arena)
      arena = (char*)SbrkSysAllocator().Alloc((size_t)ARENA_PAGES * PAGE, nullptr, PAGE);
   if (!arena)
      arena = (char*)map_pages(ARENA_PAGES);
   return arena;
}

FRAME void tc_free(void* block)
{
   REQUIRE(block == arena);
   n_freed = n_freed + 1;
}

FRAME size_t tc_malloc_size(void*)
{
   return PAGE;
}

void* MallocExtension::instance()
{
   for (int tries = 0; !arena; tries++) {
      REQUIRE(tries < MAX_TRIES);
      tc_free(tc_malloc(32));
   }
   return arena;
}

__attribute__((constructor)) static void start_up()
{
   MallocExtension::instance();
   REQUIRE(n_freed == 1);
}
