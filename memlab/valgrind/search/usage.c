// SPDX-License-Identifier: GPL-2.0-or-later
// Totals over the whole heap.

#include "search/usage.h"

#include "heap/accounts.h"
#include "heap/allocator.h"
#include "heap/pools.h"
#include "platform/page_map.h"

static void add_usage(HeapUsage* usage, const Heap* heap)
{
   vector_for_each (item, &heap->sites) {
      const Site* site = *item;
      usage->allocated.bytes += site->allocated.bytes;
      usage->allocated.blocks += site->allocated.blocks;
      if (site->family != FAMILY_POOL) {
         usage->in_use.bytes += site->live.bytes;
         usage->in_use.blocks += site->live.blocks;
         usage->n_frees += site->allocated.blocks - site->live.blocks;
      }
   }
}

HeapUsage usage_of_heap(void)
{
   HeapUsage usage = {{pools_borrowed_bytes}, usage_correction.allocated, usage_correction.n_frees};
   const BlockTable* watched = block_table_of_malloc(&ledger);
   add_usage(&usage, watched ? watched->heap : &ledger.main_heap);
   add_usage(&usage, &ledger.ignored_heap);
   usage.in_use.bytes -= ledger.ignored_reallocs.kept.bytes;
   usage.in_use.blocks -= ledger.ignored_reallocs.kept.blocks;
   usage.n_frees += ledger.ignored_reallocs.kept.blocks;
   return usage;
}

static void add_slots(ULong* resident, PageMap* pages)
{
   for (Slab* slab = allocator_next_slab(NULL); slab; slab = allocator_next_slab(slab)) {
      for (UInt i = 0; i < slab->n_slots; i++) {
         Slot slot = slab_slot(slab, i);
         if (slot.record->state == SLOT_LIVE)
            resident[slot.record->site] +=
               page_map_resident_bytes(pages, slot.start, slot.start + slot_block_size(&slot));
      }
   }
}

static void add_table(ULong* resident, PageMap* pages, const BlockTable* table)
{
   TableBlocks blocks = block_table_sorted(table);
   vector_for_each (item, &blocks) {
      const TableBlock* block = *item;
      resident[block->site->id] += page_map_resident_bytes(pages, block->start, block->start + block->size);
   }
   vector_free(&blocks);
}

static Int compare_starts(const void* left, const void* right)
{
   return COMPARE((*(CustomBlock* const*)left)->start, (*(CustomBlock* const*)right)->start);
}

static void add_pools(ULong* resident, PageMap* pages)
{
   CustomBlocks custom = pools_all_blocks();
   vector_sort(&custom, compare_starts);
   vector_for_each (item, &custom) {
      const CustomBlock* block = *item;
      ULong bytes = page_map_resident_bytes(pages, block->start, block->start + block->size);
      const Site* lender = pool_block_lender(block);
      resident[block->site->id] += bytes;
      if (lender)
         resident[lender->id] -= MIN_OF(bytes, resident[lender->id]);
   }
   vector_free(&custom);
}

ULong* usage_resident_by_site(void)
{
   ULong* resident = VG_(calloc)("memlab.resident", ledger.sites.count + 1, sizeof(ULong));
   PageMap pages;
   page_map_open(&pages);
   add_slots(resident, &pages);
   vector_for_each (table, &ledger.tables)
      if ((*table)->kind != TABLE_OF_HANDLES)
         add_table(resident, &pages, *table);
   add_pools(resident, &pages);
   page_map_close(&pages);
   return resident;
}
