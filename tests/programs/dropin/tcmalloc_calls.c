// SPDX-License-Identifier: GPL-2.0-or-later
// Mixes tcmalloc's own entry points with malloc and free, and loses one block from each that allocates.
#include "dropin.h"

#include <gperftools/malloc_extension_c.h>
#include <gperftools/tcmalloc.h>

FRAME void mix(void)
{
   void* aligned = NULL;
   free(used(tc_malloc(100)));
   free(used(tc_malloc_skip_new_handler(100)));
   tc_free(used(malloc(100)));
   tc_cfree(used(malloc(100)));
   tc_free_sized(used(malloc(100)), 100);
   free(used(tc_valloc(100)));
   free(used(tc_pvalloc(100)));
   REQUIRE(tc_posix_memalign(&aligned, 256, 100) == 0 && (uintptr_t)aligned % 256 == 0);
   REQUIRE(tc_malloc_size(aligned) >= 100 && MallocExtension_GetAllocatedSize(aligned) >= 100);
   free(used(tc_realloc(aligned, 5000)));
   MallocExtension_ReleaseFreeMemory();
   NO_TAIL_CALL();
}

FRAME void lose_blocks(void)
{
   used(tc_malloc(1001));
   used(tc_realloc(used(malloc(10)), 1002));
   used(tc_calloc(1, 1003));
   used(tc_memalign(64, 1004));
}

int main(void)
{
   mix();
   lose_blocks();
   puts("done");
   return 0;
}
