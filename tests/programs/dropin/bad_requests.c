// SPDX-License-Identifier: GPL-2.0-or-later
// Makes inconsistent requests and bad frees, then loses a block to show that the run went on.
// With the argument "fatal" it makes those on which memcheck itself panics.
#include "dropin.h"

#include <valgrind/memcheck.h>

static char anchors[8];
static char* arena;

FRAME void use_unknown_pool(void)
{
   VALGRIND_MEMPOOL_ALLOC(&anchors[7], arena + 64, 10);
   VALGRIND_MEMPOOL_FREE(&anchors[7], arena + 64);
   VALGRIND_MEMPOOL_TRIM(&anchors[7], arena, 100);
   VALGRIND_MEMPOOL_CHANGE(&anchors[7], arena + 64, arena + 128, 10);
   VALGRIND_MOVE_MEMPOOL(&anchors[7], &anchors[6]);
   VALGRIND_DESTROY_MEMPOOL(&anchors[7]);
}

FRAME void use_unknown_chunk(void)
{
   VALGRIND_CREATE_MEMPOOL(&anchors[0], 0, 0);
   VALGRIND_MEMPOOL_FREE(&anchors[0], arena + 64);
   VALGRIND_MEMPOOL_CHANGE(&anchors[0], arena + 64, arena + 128, 10);
}

FRAME void misuse_custom_block(void)
{
   VALGRIND_FREELIKE_BLOCK(arena + 256, 0);
   VALGRIND_RESIZEINPLACE_BLOCK(arena + 256, 10, 20, 0);
   VALGRIND_MALLOCLIKE_BLOCK(arena + 512, 100, 0, 0);
   VALGRIND_RESIZEINPLACE_BLOCK(arena + 512, 99, 200, 0);
   VALGRIND_RESIZEINPLACE_BLOCK(arena + 512, 100, 0, 0);
}

FRAME void free_badly(void)
{
   void* block = used(malloc(30));
   free(used(inside(block, 8)));
   free(used(block));
   free(used(block));
   REQUIRE(realloc(used(block), 50) == NULL);
   free(used(&anchors[1]));
}

FRAME void create_pool_twice(void)
{
   VALGRIND_CREATE_MEMPOOL(&anchors[1], 0, 0);
   VALGRIND_CREATE_MEMPOOL(&anchors[1], 0, 0);
}

FRAME void auto_free_without_metapool(void)
{
   VALGRIND_CREATE_MEMPOOL_EXT(&anchors[2], 0, 0, VALGRIND_MEMPOOL_AUTO_FREE);
}

FRAME void overlap_blocks(void)
{
   VALGRIND_MALLOCLIKE_BLOCK(arena + 1024, 100, 0, 0);
   VALGRIND_MALLOCLIKE_BLOCK(arena + 1074, 100, 0, 0);
   VALGRIND_MALLOCLIKE_BLOCK(arena + 1074, 100, 0, 0);
   VALGRIND_CREATE_MEMPOOL(&anchors[3], 0, 0);
   VALGRIND_MEMPOOL_ALLOC(&anchors[3], arena + 2048, 100);
   VALGRIND_MEMPOOL_ALLOC(&anchors[3], arena + 2098, 100);
   VALGRIND_MOVE_MEMPOOL(&anchors[3], &anchors[1]);
}

FRAME void describe_impossible_blocks(void)
{
   char* unmapped = (char*)map_pages(1);
   VALGRIND_MALLOCLIKE_BLOCK(unmapped, 100, 0, 0);
   munmap(unmapped, PAGE);
   VALGRIND_MALLOCLIKE_BLOCK(NULL, 100, 0, 0);
   VALGRIND_MALLOCLIKE_BLOCK(arena + 3072, SIZE_MAX, 0, 0);
}

FRAME void lose_afterwards(void)
{
   used(malloc(1337));
}

int main(int argc, char** argv)
{
   arena = (char*)map_pages(1);
   if (argc > 1 && strcmp(argv[1], "fatal") == 0) {
      create_pool_twice();
      auto_free_without_metapool();
      overlap_blocks();
      describe_impossible_blocks();
   } else {
      use_unknown_pool();
      use_unknown_chunk();
      misuse_custom_block();
      free_badly();
   }
   lose_afterwards();
   return 0;
}
