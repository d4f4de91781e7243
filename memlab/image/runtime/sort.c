// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts by merging. libc's qsort would call the program's allocator.

#include "core/base.h"

typedef struct {
   SizeT item_size;
   Int (*compare)(const void* a, const void* b);
   UChar* spare; // has room for the first half
} Sorting;

static void sort(const Sorting* sorting, UChar* items, SizeT count) // NOLINT(misc-no-recursion)
{
   if (count < 2)
      return;
   SizeT size = sorting->item_size;
   UChar* right = items + count / 2 * size;
   sort(sorting, items, count / 2);
   sort(sorting, right, count - count / 2);
   if (sorting->compare(right - size, right) <= 0)
      return;

   UChar* left = memcpy(sorting->spare, items, right - items);
   const UChar* left_end = left + (right - items);
   const UChar* right_end = items + count * size;
   for (; left < left_end && right < right_end; items += size) {
      UChar** next = sorting->compare(left, right) <= 0 ? &left : &right;
      memcpy(items, *next, size);
      *next += size;
   }
   memcpy(items, left, left_end - left);
}

void host_sort(void* items, SizeT count, SizeT item_size, Int (*compare)(const void* a, const void* b))
{
   Sorting sorting = {item_size, compare, host_alloc(count / 2 * item_size)};
   sort(&sorting, items, count);
   host_free(sorting.spare);
}
