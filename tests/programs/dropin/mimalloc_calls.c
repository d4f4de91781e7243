// SPDX-License-Identifier: GPL-2.0-or-later
// Mixes mimalloc's own entry points with malloc and free, and loses one block from each that allocates.
#include "dropin.h"

#include <mimalloc.h>

FRAME void mix(void)
{
   free(used(mi_malloc(100)));
   free(used(mi_malloc_small(10)));
   free(used(mi_zalloc_small(10)));
   free(used(mi_mallocn(10, 10)));
   free(used(mi_strdup("text")));
   free(used(mi_strndup("text", 2)));
   free(used(mi_calloc_aligned(10, 10, 64)));
   mi_free(used(malloc(100)));
   mi_cfree(used(malloc(100)));
   mi_free_size(used(malloc(100)), 100);
   mi_free_aligned(used(aligned_alloc(64, 128)), 64);
   free(used(mi_reallocn(used(malloc(10)), 10, 10)));
   free(used(mi_reallocf(used(malloc(10)), 100)));
   free(used(mi_recalloc(used(calloc(1, 10)), 10, 10)));
   char* block = (char*)used(mi_zalloc_aligned(100, 512));
   REQUIRE((uintptr_t)block % 512 == 0 && block[99] == 0 && mi_usable_size(block) >= 100);
   block[0] = 'x';
   block = (char*)used(mi_realloc_aligned(block, 5000, 512));
   REQUIRE((uintptr_t)block % 512 == 0 && block[0] == 'x');
   block = (char*)used(mi_rezalloc(block, 9000));
   REQUIRE(block[0] == 'x' && block[8999] == 0);
   used(mi_expand(block, 9001));
   free(used(realloc(block, 10)));
   block = (char*)used(mi_malloc_aligned_at(100, 64, 8));
   REQUIRE((uintptr_t)(block + 8) % 64 == 0);
   free(block);
   mi_collect(true);
}

// Destroying a heap releases its blocks, so they are not leaks.
FRAME void use_heaps(void)
{
   mi_heap_t* heap = mi_heap_new();
   free(used(mi_heap_malloc(heap, 100)));
   mi_free(used(mi_heap_zalloc(heap, 100)));
   free(used(mi_heap_realloc(heap, used(malloc(10)), 100)));
   free(used(realloc(used(mi_heap_calloc(heap, 10, 10)), 5000)));
   used(mi_heap_malloc(heap, 777));
   mi_heap_destroy(heap);
   NO_TAIL_CALL();
}

FRAME void lose_blocks(void)
{
   used(mi_malloc(1001));
   used(mi_realloc(used(malloc(10)), 1002));
   used(mi_calloc(1, 1003));
   used(mi_malloc_aligned(1004, 64));
   used(mi_zalloc(1005));
}

int main(void)
{
   mix();
   use_heaps();
   lose_blocks();
   puts("done");
   return 0;
}
