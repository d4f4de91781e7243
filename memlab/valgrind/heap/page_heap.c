// SPDX-License-Identifier: GPL-2.0-or-later
// A heap whose blocks are ranges of pages.

#include "heap/page_heap.h"

static BlockAccount account_of(Range block)
{
   return (BlockAccount){.site = (Site*)block.value, .start = block.start, .size = block.end - block.start};
}

static void enter(PageHeap* pages, Range block)
{
   range_map_set(&pages->sites, block.start, block.end, block.value);
   if (pages->table)
      block_table_add(pages->table, block.start, block.end - block.start, (Site*)block.value);
}

static void strike(PageHeap* pages, Range block)
{
   range_map_cut(&pages->sites, block.start, block.end, NULL, NULL);
   if (pages->table)
      block_table_remove(pages->table, block_table_find(pages->table, block.start));
}

void page_heap_add(PageHeap* pages, Addr start, Addr end, Site* site)
{
   if (start >= end)
      return;
   page_heap_remove(pages, start, end);
   Range block = {start, end, (UWord)site};
   BlockAccount account = account_of(block);
   enter(pages, block);
   heap_add_block(&ledger, &account);
}

static void tell_listeners(BlockEvent event, Range block)
{
   heaps_tell_listeners(&ledger, event, (Site*)block.value, block.start, block.end - block.start);
}

// Cutting a block leaves up to two pieces. Listeners hear of the first as a resize, and of the second as a
// new block.
static void cut(PageHeap* pages, Range whole, Addr from, Addr to)
{
   Range pieces[] = {{whole.start, from, whole.value}, {to, whole.end, whole.value}};
   Int n_pieces = 0;
   tell_listeners(BLOCK_RESIZED_FROM, whole);
   for (UInt i = 0; i < COUNT_OF(pieces); i++) {
      if (pieces[i].start < pieces[i].end) {
         enter(pages, pieces[i]);
         tell_listeners(n_pieces++ == 0 ? BLOCK_RESIZED_TO : BLOCK_ALLOCATED, pieces[i]);
      }
   }
   heap_adjust(&ledger, (Site*)whole.value, -(Long)(to - from), n_pieces - 1, 0);
}

void page_heap_remove(PageHeap* pages, Addr start, Addr end)
{
   for (const Range* next;
        start < end && (next = range_map_next(&pages->sites, start)) && next->start < end;) {
      Range whole = *next;
      BlockAccount account = account_of(whole);
      strike(pages, whole);
      if (start <= whole.start && whole.end <= end)
         heap_remove_block(&ledger, &account);
      else
         cut(pages, whole, MAX_OF(start, whole.start), MIN_OF(end, whole.end));
   }
}

void page_heap_move(PageHeap* pages, Range from, Range to, Site* site)
{
   const Range* found = range_map_find(&pages->sites, from.start);
   if (!found || found->start != from.start || found->end != from.end) {
      page_heap_remove(pages, from.start, from.end);
      page_heap_add(pages, to.start, to.end, site);
      return;
   }
   BlockAccount old = account_of(*found);
   strike(pages, from);
   page_heap_remove(pages, to.start, to.end);
   to.value = (UWord)site;
   BlockAccount replacement = account_of(to);
   enter(pages, to);
   heap_replace_block(&ledger, &old, &replacement);
}
