// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers every block for one search.

#include "analysis/block_index.h"

enum { ID_PAGE = 64 };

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

static void number_custom_blocks(void)
{
   CustomBlocks blocks = pools_all_blocks();
   vector_sort(&blocks, compare_custom);
   vector_for_each (item, &blocks) {
      const CustomBlock* block = *item;
      UInt enclosing = innermost(block_index.custom.count, block->start);
      const CustomBlock* outer = enclosing ? blocks.items[enclosing - 1] : NULL;
      if (outer && outer->size && block->size &&
         (!outer->pool->is_meta || block->start + block->size > outer->start + outer->size))
         block_index.overlap = (Block){NO_BLOCK, block->start, block->size, block->site};
      vector_push(
         &block_index.custom, (IndexedCustomBlock){block->start, block->size, block->site, enclosing});
      block_index.custom_end = MAX_OF(block_index.custom_end, block->start + MAX_OF(block->size, 1));

      Slot around;
      if (allocator_block_around(block->start, &around))
         *word_map_slot(&block_index.carved, around.start) = True;
   }
   block_index.custom_start = blocks.count ? blocks.items[0]->start : 0;
   block_index.n_ids += blocks.count;
   vector_free(&blocks);
}

void block_index_build(void)
{
   vector_free(&block_index.slabs);
   vector_free(&block_index.slab_of_page);
   vector_free(&block_index.custom);
   word_map_free(&block_index.carved);
   block_index = (BlockIndex){0};
   number_slots();
   number_custom_blocks();
}

static Block custom_block(UInt index)
{
   const IndexedCustomBlock* custom = &block_index.custom.items[index];
   return (Block){block_index.n_slot_ids + index, custom->start, custom->size, custom->site};
}

Bool block_index_get(BlockId id, Block* block)
{
   if (id >= block_index.n_slot_ids) {
      *block = custom_block(id - block_index.n_slot_ids);
      return True;
   }
   Slab** slab = &block_index.slabs.items[block_index.slab_of_page.items[id / ID_PAGE]];
   while (id - (*slab)->first_id >= (*slab)->n_slots)
      slab++;
   Slot slot = slab_slot(*slab, id - (*slab)->first_id);
   if (slot.record->state != SLOT_LIVE || UNLIKELY(word_map_get(&block_index.carved, slot.start)))
      return False;
   *block = (Block){id, slot.start, slot_block_size(&slot), all_sites.items[slot.record->site]};
   return True;
}

Bool block_index_find_custom(Addr address, Block* block)
{
   UInt n_at_or_below = 0;
   for (UInt high = block_index.custom.count; n_at_or_below < high;) {
      UInt middle = n_at_or_below + (high - n_at_or_below) / 2;
      if (block_index.custom.items[middle].start <= address)
         n_at_or_below = middle + 1;
      else
         high = middle;
   }
   UInt found = innermost(n_at_or_below, address);
   if (found)
      *block = custom_block(found - 1);
   return found != 0;
}
