// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=mmap.

#include "residency/mmap_heap.h"

#include "heap/page_heap.h"

enum { ANONYMOUS, FIXED, OF_FILE, BREAK };

// Only mappings of FAMILY_CUSTOM can be reported as lost. A fixed mapping cannot, since a program needs no
// pointer to an address that it chose itself.
static MappingKind kinds[] = {
   [ANONYMOUS] = {{"mmap", FAMILY_CUSTOM}},
   [FIXED] = {{"mmap (fixed)", FAMILY_ANY}},
   [OF_FILE] = {{"mmap (file)", FAMILY_ANY}},
   [BREAK] = {{"brk", FAMILY_ANY}},
};

static Heap heap;
static BlockTable table;
static PageHeap pages = {.table = &table};

void mmap_heap_start(void)
{
   heap_start(&ledger, &heap, "mmap");
   block_table_start(&ledger, &table, &heap, TABLE_OF_MAPPINGS, sizeof(TableBlock));
}

static Site* site_of(ThreadId tid, const MappingChange* change)
{
   UInt kind = change->is_break ? BREAK : change->is_file ? OF_FILE : change->is_fixed ? FIXED : ANONYMOUS;
   return mapping_calls_site(tid, &heap, &kinds[kind]);
}

static Bool can_be_lost(const Range* block)
{
   return ((const Site*)block->value)->callee->family == FAMILY_CUSTOM;
}

// Mapping over part of a reservation is how programs commit and release it. It stays one block.
static Bool is_inside_reservation(const MappingChange* change)
{
   const Range* around = range_map_find(&pages.sites, change->start);
   return around && change->end <= around->end && can_be_lost(around) &&
      !(change->is_file && change->start == around->start && change->end == around->end);
}

static void move(ThreadId tid, MappingChange change)
{
   const Range* old = range_map_find(&pages.sites, change.old_start);
   if (change.start != change.old_start && is_inside_reservation(&change)) {
      page_heap_remove(&pages, change.old_start, change.old_end);
      return;
   }
   if (change.start == change.old_start && old) {
      change.is_fixed = !can_be_lost(old);
      // Resizing a block's last pages resizes the block.
      if (old->end == change.old_end)
         change.start = change.old_start = old->start;
   }
   page_heap_move(&pages, (Range){change.old_start, change.old_end}, (Range){change.start, change.end},
      site_of(tid, &change));
}

void mmap_heap_apply(ThreadId tid, const MappingChange* change, Bool is_allocators)
{
   if (change->action == PAGES_UNMAPPED)
      page_heap_remove(&pages, change->start, change->end);
   else if (is_allocators)
      return;
   else if (change->action == PAGES_MAPPED && !is_inside_reservation(change))
      page_heap_add(&pages, change->start, change->end, site_of(tid, change));
   else if (change->action == PAGES_MOVED)
      move(tid, *change);
}
