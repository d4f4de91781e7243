// SPDX-License-Identifier: GPL-2.0-or-later
// Loses and keeps blocks with standard calls only, for builds with other allocators and C libraries.
#include "dropin.h"

#include <pthread.h>

static void* volatile roots[2];
static __thread void* volatile thread_root;

FRAME void lose_blocks(void)
{
   void* aligned = NULL;
   used(malloc(1001));
   store(used(calloc(1, 1002)), 0, malloc(1003));
   used(realloc(used(malloc(10)), 1004));
   REQUIRE(posix_memalign(&aligned, 256, 1005) == 0 && (uintptr_t)aligned % 256 == 0);
   used(aligned_alloc(64, 1024));
   used(strdup((const char*)used((void*)"a string of 21 bytes")));
   used(malloc(5000000));
#ifdef __cplusplus
   used(operator new(1006));
   used(operator new[](1007));
   delete[] static_cast<int*>(used(new int[5]));
   delete static_cast<int*>(used(new int));
   NO_TAIL_CALL();
#endif
}

FRAME void keep_blocks(void)
{
   roots[0] = malloc(2001);
   roots[1] = inside(calloc(1, 2002), 100);
   thread_root = malloc(2003);
}

FRAME void* lose_in_thread(void* argument)
{
   for (size_t size = 1; size < 3000; size++)
      free(used(malloc(size)));
   used(malloc(3001));
   return argument;
}

int main(void)
{
   pthread_t thread;
   lose_blocks();
   keep_blocks();
   REQUIRE(pthread_create(&thread, NULL, lose_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
   puts("done");
   return 0;
}
