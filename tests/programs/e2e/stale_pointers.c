// SPDX-License-Identifier: GPL-2.0-or-later
// Loses blocks of 1337 bytes and leaves a stale pointer to them, of the kind that its argument names.

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <valgrind/valgrind.h>

#include "testing.h"

enum { LOST_BYTES = 1337, TRIES = 100 };

void* volatile roots[1000];
static size_t root_count;

static void keep(void* pointer)
{
   roots[root_count++] = pointer;
}

// Leaves copies of a block's address in dead stack, from `near` to `far` bytes below the caller.
OWN_FRAME static void leave_on_stack(size_t near, size_t far)
{
   size_t words = far / sizeof(void*);
   void* volatile slots[words];
   slots[0] = malloc(LOST_BYTES);
   for (size_t i = 1; i < words - near / sizeof(void*); i++)
      slots[i] = slots[0];
}

// Shallow, because glibc gives the deeper part of a finished thread's stack back to the kernel.
static void* leave_on_thread_stack(void* argument)
{
   leave_on_stack(8000, 9000);
   return argument;
}

static void finish_thread(void)
{
   pthread_t thread;
   pthread_create(&thread, NULL, leave_on_thread_stack, NULL);
   pthread_join(thread, NULL);
}

OWN_FRAME static void exit_with_unwritten_array(void)
{
   void* unwritten[2048];
   USE(unwritten);
   exit(0);
}

// Tries until a freed block with a pointer in it comes back. The address is kept inverted: no reference.
OWN_FRAME static void recycle_block(size_t size, int by_growing)
{
   void** old = malloc(size);
   uintptr_t inverted = ~(uintptr_t)old;
   keep(malloc(size)); // a neighbour, so that the allocator has a reason to hold on to the page
   old[size / sizeof(void*) - 1] = malloc(LOST_BYTES);
   USE(old);
   free(old);
   for (int i = 0; i < TRIES; i++) {
      void* block = by_growing ? realloc(malloc(8), size) : malloc(size);
      keep(block);
      if (~(uintptr_t)block == inverted) {
         puts("recycled");
         return;
      }
   }
}

OWN_FRAME static void shrink_and_grow(void)
{
   void** block = malloc(1000);
   block[124] = malloc(LOST_BYTES);
   USE(block);
   keep(realloc(realloc(block, 992), 1000));
}

OWN_FRAME static void dangle(void)
{
   keep(malloc(LOST_BYTES));
   free(roots[0]);
   for (int i = 0; i < TRIES; i++)
      USE(malloc(LOST_BYTES));
}

// These blocks have sizes that fill a slot or a page exactly, and are known only by their ends.
OWN_FRAME static void keep_ends(void)
{
   for (size_t size = 16; size <= 1 << 20; size *= 2)
      for (int i = 0; i < 4; i++) {
         keep((char*)malloc(size) + size);
         keep((char*)aligned_alloc(size, size) + size);
      }
}

OWN_FRAME static void free_pool_chunk(void)
{
   static void* arena[64];
   VALGRIND_CREATE_MEMPOOL(arena, 0, 0);
   VALGRIND_MEMPOOL_ALLOC(arena, &arena[8], 64);
   arena[9] = malloc(LOST_BYTES);
   VALGRIND_MEMPOOL_FREE(arena, &arena[8]);
}

OWN_FRAME static void free_custom_block(void)
{
   void** page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   VALGRIND_MALLOCLIKE_BLOCK(page, 64, 0, 0);
   page[1] = malloc(LOST_BYTES);
   VALGRIND_FREELIKE_BLOCK(page, 0);
}

int main(int argc, char** argv)
{
   USE(argc);
   if (mode_is(argv, "below-sp"))
      leave_on_stack(60000, 64000);
   else if (mode_is(argv, "finished-thread"))
      finish_thread();
   else if (mode_is(argv, "frames-of-exit"))
      leave_on_stack(0, 8000);
   else if (mode_is(argv, "unwritten-array")) {
      leave_on_stack(4000, 8000);
      exit_with_unwritten_array();
   } else if (mode_is(argv, "recycled-block"))
      recycle_block(208, 0);
   else if (mode_is(argv, "recycled-by-realloc"))
      recycle_block(208, 1);
   else if (mode_is(argv, "shrunk-and-grown"))
      shrink_and_grow();
   else if (mode_is(argv, "dangling"))
      dangle();
   else if (mode_is(argv, "past-the-end"))
      keep_ends();
   else if (mode_is(argv, "pool-chunk"))
      free_pool_chunk();
   else if (mode_is(argv, "custom-block"))
      free_custom_block();
   else
      return 2;
   return 0;
}
