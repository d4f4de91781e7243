// SPDX-License-Identifier: GPL-2.0-or-later
// Uses MALLOCLIKE, RESIZEINPLACE and the whole mempool family correctly, and loses blocks of each.
// An argument adds two things that memcheck gets wrong: a chunk whose start is trimmed off, and a root
// that points to a block inside a metapool's chunk.
#include "dropin.h"

#include <valgrind/memcheck.h>

static void* volatile roots[12];
static char anchors[8];

FRAME void* custom_alloc(char* arena, size_t offset, size_t size)
{
   VALGRIND_MALLOCLIKE_BLOCK(arena + offset, size, 0, 1);
   return arena + offset;
}

FRAME void* pool_alloc(void* pool, char* arena, size_t offset, size_t size)
{
   VALGRIND_MEMPOOL_ALLOC(pool, arena + offset, size);
   return arena + offset;
}

FRAME void use_custom_blocks(void)
{
   char* arena = (char*)map_pages(2);
   roots[0] = custom_alloc(arena, 64, 101);
   custom_alloc(arena, 256, 102);
   roots[1] = inside(custom_alloc(arena, 512, 103), 20);
   void* freed = custom_alloc(arena, 768, 104);
   store(freed, 0, malloc(105));
   VALGRIND_FREELIKE_BLOCK(freed, 0);
   void* grown = custom_alloc(arena, 1024, 50);
   VALGRIND_RESIZEINPLACE_BLOCK(grown, 50, 106, 0);
   void* shrunk = custom_alloc(arena, 2048, 500);
   store(shrunk, 40, malloc(108));
   VALGRIND_RESIZEINPLACE_BLOCK(shrunk, 500, 107, 0);
}

// The superblock leaves the search once it holds a chunk, and so does the pointer in its header.
FRAME void use_pool_in_heap_block(void)
{
   char* arena = (char*)calloc(1, 5000);
   roots[2] = arena;
   store(arena, 0, malloc(201));
   VALGRIND_CREATE_MEMPOOL(arena, 8, 1);
   roots[3] = pool_alloc(arena, arena, 64, 202);
   store(roots[3], 0, pool_alloc(arena, arena, 512, 203));
   void* parent = pool_alloc(arena, arena, 1024, 204);
   store(parent, 0, pool_alloc(arena, arena, 1536, 205));
   void* freed = pool_alloc(arena, arena, 2048, 206);
   VALGRIND_MEMPOOL_FREE(arena, freed);
}

FRAME void trim_pool(int clip_start)
{
   char* arena = (char*)map_pages(1);
   VALGRIND_CREATE_MEMPOOL(&anchors[0], 0, 1);
   pool_alloc(&anchors[0], arena, 64, 100);
   if (clip_start)
      pool_alloc(&anchors[0], arena, 512, 400);
   pool_alloc(&anchors[0], arena, 1024, 302);
   pool_alloc(&anchors[0], arena, 2048, 400);
   pool_alloc(&anchors[0], arena, 3072, 100);
   VALGRIND_MEMPOOL_TRIM(&anchors[0], arena + 611, 2048 + 303 - 611);
}

FRAME void change_and_move_pool(void)
{
   char* arena = (char*)map_pages(1);
   VALGRIND_CREATE_MEMPOOL(&anchors[1], 0, 1);
   void* chunk = pool_alloc(&anchors[1], arena, 64, 100);
   VALGRIND_MEMPOOL_CHANGE(&anchors[1], chunk, arena + 1024, 401);
   VALGRIND_MOVE_MEMPOOL(&anchors[1], &anchors[2]);
   REQUIRE(!VALGRIND_MEMPOOL_EXISTS(&anchors[1]) && VALGRIND_MEMPOOL_EXISTS(&anchors[2]));
   pool_alloc(&anchors[2], arena, 2048, 402);
}

FRAME void destroy_pool(void)
{
   char* arena = (char*)map_pages(1);
   VALGRIND_CREATE_MEMPOOL(&anchors[3], 0, 1);
   store(pool_alloc(&anchors[3], arena, 64, 501), 0, malloc(502));
   VALGRIND_DESTROY_MEMPOOL(&anchors[3]);
   REQUIRE(!VALGRIND_MEMPOOL_EXISTS(&anchors[3]));
}

FRAME void use_metapool(int hold_inner_block)
{
   char* arena = (char*)map_pages(2);
   VALGRIND_CREATE_MEMPOOL_EXT(&anchors[4], 0, 1, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
   char* freed = (char*)pool_alloc(&anchors[4], arena, 64, 2000);
   custom_alloc(freed, 64, 601);
   custom_alloc(freed, 1024, 602);
   VALGRIND_MEMPOOL_FREE(&anchors[4], freed);
   char* live = (char*)pool_alloc(&anchors[4], arena, PAGE, 2001);
   custom_alloc(live, 64, 603);
   void* inner = custom_alloc(live, 1024, 604);
   roots[4] = hold_inner_block ? inner : NULL;
}

int main(int argc, char** argv)
{
   (void)argv;
   use_custom_blocks();
   use_pool_in_heap_block();
   trim_pool(argc > 1);
   change_and_move_pool();
   destroy_pool();
   use_metapool(argc > 1);
   return 0;
}
