// SPDX-License-Identifier: GPL-2.0-or-later
// Ends malloc's blocks with FREELIKE, and hands malloc-like blocks to free and realloc.
// With an argument it does only what is safe under massif and under a real allocator.
#include "dropin.h"

#include <malloc.h>
#include <valgrind/valgrind.h>

static char* arena;

FRAME void end_by_request(void)
{
   void* holder = used(malloc(101));
   store(holder, 0, malloc(102));
   VALGRIND_FREELIKE_BLOCK(holder, 0);
}

FRAME void describe_a_whole_heap_block(void)
{
   void* block = used(malloc(201));
   VALGRIND_MALLOCLIKE_BLOCK(block, 201, 0, 0);
   VALGRIND_FREELIKE_BLOCK(block, 0);
   free(block);
}

FRAME void shrink_by_request(void)
{
   VALGRIND_RESIZEINPLACE_BLOCK(used(malloc(400)), 400, 301, 0);
}

FRAME void end_twice(void)
{
   void* block = used(malloc(401));
   VALGRIND_FREELIKE_BLOCK(block, 0);
   VALGRIND_FREELIKE_BLOCK(block, 0);
   free(used(block));
   free(used(block));
}

FRAME void free_custom_blocks(void)
{
   VALGRIND_MALLOCLIKE_BLOCK(arena, 501, 0, 0);
   REQUIRE(malloc_usable_size(arena) == 501);
   free(used(arena));

   void* block = used(malloc(602));
   VALGRIND_MALLOCLIKE_BLOCK(block, 601, 0, 0);
   free(used(block));
}

FRAME void resize_custom_block(void)
{
   VALGRIND_MALLOCLIKE_BLOCK(arena + 1024, 700, 0, 0);
   arena[1024 + 699] = 'x';
   char* moved = (char*)used(realloc(used(arena + 1024), 701));
   REQUIRE(moved && moved[699] == 'x');
}

// Natively the request changes nothing, so the memory must stay the program's.
FRAME void use_after_request(void)
{
   char* block = (char*)used(malloc(800));
   block[0] = 'x';
   VALGRIND_FREELIKE_BLOCK(block, 0);
   for (int i = 0; i < 100000; i++)
      free(used(malloc(800)));
   REQUIRE(*(char*)used(block) == 'x');
}

int main(int argc, char** argv)
{
   arena = (char*)map_pages(1);
   end_by_request();
   describe_a_whole_heap_block();
   shrink_by_request();
   if (argc > 1 && strcmp(argv[1], "keep") == 0) {
      use_after_request();
   } else if (argc == 1) {
      end_twice();
      free_custom_blocks();
      resize_custom_block();
   }
   return 0;
}
