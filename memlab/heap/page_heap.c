// SPDX-License-Identifier: GPL-2.0-or-later
// A heap whose blocks are ranges of pages.

#include "heap/page_heap.h"

void page_heap_add(PageHeap* pages, Addr start, Addr end, Site* site)
{
   if (start >= end)
      return;
   page_heap_remove(pages, start, end);
   range_map_set(pages, start, end, (UWord)site);
   heap_add_block(&(BlockAccount){.site = site, .start = start, .size = end - start});
}

void page_heap_remove(PageHeap* pages, Addr start, Addr end)
{
   for (const Range* next; start < end && (next = range_map_next(pages, start)) && next->start < end;) {
      Range whole = *next;
      Site* site = (Site*)whole.value;
      Addr from = MAX_OF(start, whole.start);
      Addr to = MIN_OF(end, whole.end);
      range_map_cut(pages, from, to, NULL, NULL);
      Int n_pieces_left = (whole.start < from) + (to < whole.end);
      if (n_pieces_left == 0)
         heap_remove_block(&(BlockAccount){.site = site, .start = from, .size = to - from});
      else
         heap_adjust(site, -(Long)(to - from), n_pieces_left - 1, 0);
   }
}
