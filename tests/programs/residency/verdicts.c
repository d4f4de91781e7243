// SPDX-License-Identifier: GPL-2.0-or-later
// Leaks in the ways that an allocator's own pointers and recycled memory could hide. Each size is one case.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>

static void* volatile kept[8];

static void* volatile* block_of(size_t size)
{
   void* block = malloc(size);
   USE(block);
   return block;
}

// The free chunk's header lies in the last bytes of the lost block, and glibc's arena points at it.
OWN_FRAME static void lose_before_free_chunk(void)
{
   block_of(5000);
   void* volatile* neighbour = block_of(6000);
   kept[0] = (void*)block_of(7000);
   free((void*)neighbour);
}

OWN_FRAME static void lose_behind_freed_block(void)
{
   void* volatile* holder = block_of(300);
   holder[8] = (void*)block_of(101);
   free((void*)holder);
}

OWN_FRAME static void lose_behind_recycled_block(size_t holder_size, size_t size, int slot)
{
   void* volatile* holder = block_of(holder_size);
   holder[holder_size / sizeof(void*) - 4] = (void*)block_of(size);
   uintptr_t old = opaque((uintptr_t)holder);
   free((void*)holder);
   kept[slot] = (void*)block_of(holder_size);
   FACT((uintptr_t)kept[slot] == old);
}

OWN_FRAME static void lose_list(void)
{
   block_of(104)[0] = (void*)block_of(105);
}

OWN_FRAME static void keep_through_realloc(void)
{
   void* volatile* table = block_of(64);
   table[7] = (void*)block_of(106);
   kept[3] = realloc((void*)table, 1 << 20);
}

OWN_FRAME static void use_each_function(void)
{
   void* block;
   USE(calloc(3, 107));
   USE(memalign(64, 108));
   USE(aligned_alloc(64, 192));
   FACT(posix_memalign(&block, 64, 109) == 0);
   FACT(posix_memalign(&block, 3, 110) != 0);
   USE(reallocarray(NULL, 3, 111));
   USE(strdup("twelve bytes"));
   block = malloc(112);
   FACT(realloc(block, opaque(SIZE_MAX / 2)) == NULL);
   FACT(malloc(opaque(SIZE_MAX / 2)) == NULL);
   USE(realloc(malloc(113), opaque(0)));
   kept[4] = (char*)malloc(114) + 10;
}

static void* churn(void* unused)
{
   void* blocks[16] = {0};
   for (size_t i = 0; i < 20000; i++)
      blocks[i % 16] = realloc(blocks[i % 16], 16 + i * 37 % 900);
   for (int i = 0; i < 16; i++)
      free(blocks[i]);
   block_of(115);
   return unused;
}

int main(void)
{
   puts("start");
   lose_behind_freed_block();
   lose_behind_recycled_block(400, 102, 1);
   lose_behind_recycled_block(12000, 103, 2);
   lose_list();
   keep_through_realloc();
   use_each_function();
   pthread_t threads[3];
   for (int i = 0; i < 3; i++)
      pthread_create(&threads[i], NULL, churn, NULL);
   for (int i = 0; i < 3; i++)
      pthread_join(threads[i], NULL);
   // Last, so that the chunk stays free.
   lose_before_free_chunk();
   return 0;
}
