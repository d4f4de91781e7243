// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what a program can observe of the C allocators: failures, errno, alignment and contents.

#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

#include "testing.h"

#define FAILS_WITH(code, call) (errno = 0, (call) == NULL && errno == (code))

static int all_bytes_are(const unsigned char* block, size_t size, int value)
{
   for (size_t i = 0; i < size; i++)
      if (block[i] != value)
         return 0;
   return 1;
}

static int is_aligned_block(void* block, size_t alignment)
{
   int aligned = block && (uintptr_t)block % alignment == 0;
   free(block);
   return aligned;
}

static void print_failures(void)
{
   size_t most = opaque(SIZE_MAX), half = most / 2, quarter = most / 4;
   FACT(FAILS_WITH(ENOMEM, malloc(most)));
   FACT(FAILS_WITH(ENOMEM, malloc(most - 64)));
   FACT(FAILS_WITH(ENOMEM, malloc(half)));
   FACT(FAILS_WITH(ENOMEM, malloc(quarter)));
   FACT(FAILS_WITH(ENOMEM, malloc(most >> 14)));
   FACT(FAILS_WITH(ENOMEM, calloc(half + 2, 2)));
   FACT(FAILS_WITH(ENOMEM, calloc(1, quarter)));
   FACT(FAILS_WITH(ENOMEM, memalign(4096, most - 100)));
   FACT(FAILS_WITH(EINVAL, memalign(most, 1)));
   FACT(FAILS_WITH(ENOMEM, aligned_alloc(64, most - 63)));
   FACT(FAILS_WITH(ENOMEM, valloc(most - 100)));
   FACT(FAILS_WITH(ENOMEM, pvalloc(most - 100)));

   unsigned char* kept = memset(malloc(100), 7, 100);
   FACT(FAILS_WITH(ENOMEM, realloc((void*)opaque((size_t)kept), quarter)));
   FACT(FAILS_WITH(ENOMEM, reallocarray((void*)opaque((size_t)kept), half + 2, 2)));
   FACT(all_bytes_are(kept, 100, 7));

   void* untouched = kept;
   FACT(posix_memalign(&untouched, 24, 10) == EINVAL);
   FACT(posix_memalign(&untouched, 2, 10) == EINVAL);
   FACT(posix_memalign(&untouched, 0, 10) == EINVAL);
   FACT(posix_memalign(&untouched, 64, quarter) == ENOMEM);
   FACT(untouched == kept);
   free(kept);
}

static void print_edge_cases(void)
{
   void *first = malloc(0), *second = malloc(0);
   FACT(first && second && first != second);
   FACT(realloc(first, 0) == NULL);
   free(second);
   FACT(is_aligned_block(calloc(0, 0), 16));
   FACT(is_aligned_block(realloc((void*)opaque(0), 0), 16));
   FACT(is_aligned_block(realloc((void*)opaque(0), 10), 16));
   FACT(malloc_usable_size(NULL) == 0);
   errno = EDOM;
   free(malloc(10));
   free((void*)opaque(0));
   FACT(errno == EDOM);
}

static void print_alignments(void)
{
   size_t page = (size_t)getpagesize();
   int every_alignment_holds = 1;
   for (size_t alignment = sizeof(void*); alignment <= 32 << 20; alignment *= 2) {
      void* block = NULL;
      every_alignment_holds &= posix_memalign(&block, alignment, 3 * alignment / 2) == 0;
      every_alignment_holds &= is_aligned_block(block, alignment);
      every_alignment_holds &= is_aligned_block(memalign(alignment, 1), alignment);
      every_alignment_holds &= is_aligned_block(aligned_alloc(alignment, alignment), alignment);
   }
   FACT(every_alignment_holds);
   FACT(is_aligned_block(memalign(opaque(48), 10), 64));
   FACT(is_aligned_block(memalign(opaque(0), 10), 16));
   FACT(is_aligned_block(valloc(1), page));
   void* whole_page = pvalloc(1);
   FACT(malloc_usable_size(whole_page) >= page);
   FACT(is_aligned_block(whole_page, page));
}

static void print_contents(void)
{
   int malloc_is_aligned = 1, usable_size_covers_request = 1, calloc_clears = 1,
       realloc_keeps_usable_bytes = 1;
   for (size_t size = 1; size < 3 << 20; size += size / 4 + 1) {
      unsigned char* block = malloc(size);
      size_t usable = malloc_usable_size(block);
      malloc_is_aligned &= (uintptr_t)block % 16 == 0;
      usable_size_covers_request &= usable >= size;
      block = realloc(memset(block, 0xAB, usable), 2 * usable + 1);
      realloc_keeps_usable_bytes &= all_bytes_are(block, usable, 0xAB);
      block = realloc(block, size / 2 + 1);
      realloc_keeps_usable_bytes &= all_bytes_are(block, size / 2 + 1, 0xAB);
      free(block);
      block = calloc(1, size);
      calloc_clears &= all_bytes_are(block, size, 0);
      free(memset(block, 0xCD, size));
   }
   FACT(malloc_is_aligned);
   FACT(usable_size_covers_request);
   FACT(calloc_clears);
   FACT(realloc_keeps_usable_bytes);
}

static void* fail_in_thread(void* result)
{
   *(int*)result = FAILS_WITH(ENOMEM, malloc(opaque(SIZE_MAX)));
   return NULL;
}

static void print_errno_of_thread(void)
{
   pthread_t thread;
   int errno_is_set_in_the_thread = 0;
   pthread_create(&thread, NULL, fail_in_thread, &errno_is_set_in_the_thread);
   pthread_join(thread, NULL);
   FACT(errno_is_set_in_the_thread);
}

int main(void)
{
   print_failures();
   print_edge_cases();
   print_alignments();
   print_contents();
   print_errno_of_thread();
   return 0;
}
