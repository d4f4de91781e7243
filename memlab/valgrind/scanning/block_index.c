// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers every block for one search.

#include "scanning/block_index.h"

#include "heap/accounts.h"
#include "platform/system.h"

BlockIndex block_index;

static void number_slots(void)
{
   ULong n_ids = 0;
   for (Slab* slab = allocator_next_slab(NULL); slab; slab = allocator_next_slab(slab)) {
      slab->first_id = n_ids;
      n_ids += slab->n_slots;
      tl_assert2(n_ids < NO_BLOCK / 2, "too many blocks for a leak search");
      while (block_index.slab_of_page.count * ID_PAGE < n_ids)
         vector_push(&block_index.slab_of_page, block_index.slabs.count);
      vector_push(&block_index.slabs, slab);
   }
   block_index.latest_slab = allocator_next_slab(NULL);
   block_index.n_ids = block_index.n_slot_ids = n_ids;
}

// Outer blocks come before those inside them.
static Int compare_custom(const void* left, const void* right)
{
   const CustomBlock* a = *(const CustomBlock* const*)left;
   const CustomBlock* b = *(const CustomBlock* const*)right;
   if (a->start != b->start)
      return COMPARE(a->start, b->start);
   return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->serial, b->serial);
}

static Bool holds(const IndexedCustomBlock* block, Addr address)
{
   return address - block->start < MAX_OF(block->size, 1);
}

// The innermost block that holds the address, among the first `count` and counted from 1; or 0.
static UInt innermost(UInt count, Addr address)
{
   while (count && !holds(&block_index.custom.items[count - 1], address))
      count = block_index.custom.items[count - 1].enclosing;
   return count;
}

static void add_custom(Addr start, SizeT size, Site* site)
{
   UInt enclosing = innermost(block_index.custom.count, start);
   vector_push(&block_index.custom, (IndexedCustomBlock){start, size, site, enclosing});
   address_index_add(&block_index.custom_index, start);
   block_index.custom_start = block_index.custom.items[0].start;
   block_index.custom_end = MAX_OF(block_index.custom_end, start + MAX_OF(size, 1));
   block_index.n_ids++;
}

// `open` has the blocks that came before and may reach this far, outermost first.
static const CustomBlock* pop_to_block_around(CustomBlocks* open, Addr address)
{
   for (; open->count > 0; open->count--) {
      const CustomBlock* last = open->items[open->count - 1];
      if (address - last->start < MAX_OF(last->size, 1))
         return last;
   }
   return NULL;
}

static void add_pool_block(const CustomBlock* block, CustomBlocks* open)
{
   const CustomBlock* outer = pop_to_block_around(open, block->start);
   if (outer && outer->size && block->size &&
      (!outer->pool->is_meta || block->start + block->size > outer->start + outer->size))
      block_index.overlap = (Block){NO_BLOCK, block->start, block->size, block->site};
   vector_push(open, (CustomBlock*)block);
   add_custom(block->start, block->size, block->site);

   Slot around;
   if (allocator_block_around(block->start, &around))
      *word_map_slot(&block_index.carved, around.start) = True;
}

// Merges the pools' blocks with those of the program's own malloc, where that runs.
static void number_custom_blocks(void)
{
   const BlockTable* table = block_table_of_malloc(&ledger);
   TableBlocks watched = table ? block_table_sorted(table) : (TableBlocks){0};
   CustomBlocks blocks = pools_all_blocks();
   CustomBlocks open = {0};
   vector_sort(&blocks, compare_custom);
   vector_reserve(&block_index.custom, watched.count + blocks.count);
   // A search reads them in no order.
   system_prefer_huge_pages((Addr)block_index.custom.items, watched.count * sizeof(IndexedCustomBlock));
   SizeT next = 0;
   vector_for_each (item, &watched) {
      const TableBlock* block = *item;
      while (next < blocks.count && blocks.items[next]->start < block->start)
         add_pool_block(blocks.items[next++], &open);
      Bool is_carved = next < blocks.count && blocks.items[next]->start - block->start < block->size;
      if (!is_carved)
         add_custom(block->start, block->size, block->site);
   }
   while (next < blocks.count)
      add_pool_block(blocks.items[next++], &open);
   vector_free(&watched);
   vector_free(&blocks);
   vector_free(&open);
}

void block_index_build(void)
{
   vector_free(&block_index.slabs);
   vector_free(&block_index.slab_of_page);
   vector_free(&block_index.custom);
   address_index_free(&block_index.custom_index);
   word_map_free(&block_index.carved);
   block_index = (BlockIndex){0};
   number_slots();
   number_custom_blocks();
   address_index_finish(&block_index.custom_index);
}

Bool block_index_find_custom(Addr address, Block* block)
{
   UInt n_at_or_below = address_index_count_before(&block_index.custom_index, address);
   while (
      n_at_or_below < block_index.custom.count && block_index.custom.items[n_at_or_below].start <= address)
      n_at_or_below++;
   UInt found = innermost(n_at_or_below, address);
   if (found)
      *block = block_index_custom_block(found - 1);
   return found != 0;
}
