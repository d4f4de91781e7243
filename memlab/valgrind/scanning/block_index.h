// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers every block for one search, and finds the block that a word points into.

#pragma once

#include "core/accounts/address_index.h"
#include "core/view.h"
#include "heap/allocator.h"
#include "heap/pools.h"

enum { ID_PAGE = 64 };

typedef struct {
   Addr start;
   SizeT size;
   Site* site;
   UInt enclosing;    // the index of the custom block around it, plus 1
   UInt spare : 31;   // bytes beyond its size that its allocator lets the program use
   UInt is_plain : 1; // all its words can be read, with no further test
} IndexedCustomBlock;

// The allocator's slots are numbered by address, free ones included. Custom blocks follow.
typedef struct {
   BlockId n_ids;
   BlockId n_slot_ids;
   VECTOR(Slab*) slabs;
   VECTOR(UInt) slab_of_page; // the slab that has the first id of each page of ids
   Slab* latest_slab;         // where the last look-up by id ended. The next mostly ends there too
   VECTOR(IndexedCustomBlock) custom;
   AddressIndex custom_index;
   Addr custom_start, custom_end;
   WordMap carved;    // heap blocks that hold custom blocks. As in memcheck, only the inner ones count
   Block overlap;     // a custom block that overlaps another in a way that no pool allows, if it has a site
   SizeT plain_limit; // a slot's block below this size is read whole. 0 if some heap memory is hidden
} BlockIndex;

// Holds until the program runs again, or, for blocks that were live, until it frees something.
extern BlockIndex block_index;

void block_index_build(void);

static inline Block block_index_custom_block(UInt index)
{
   const IndexedCustomBlock* custom = &block_index.custom.items[index];
   return (Block){block_index.n_slot_ids + index, custom->start, custom->size, custom->site};
}

ALWAYS_INLINE Slab* block_index_slab_of(BlockId id)
{
   Slab** slab = &block_index.slabs.items[block_index.slab_of_page.items[id / ID_PAGE]];
   while (id - (*slab)->first_id >= (*slab)->n_slots)
      slab++;
   return *slab;
}

// False if no block has the id.
ALWAYS_INLINE Bool block_index_get(BlockId id, Block* block)
{
   if (id >= block_index.n_slot_ids) {
      const IndexedCustomBlock* custom = &block_index.custom.items[id - block_index.n_slot_ids];
      *block = block_index_custom_block(id - block_index.n_slot_ids);
      if (custom->is_plain && custom->size % sizeof(UWord) + custom->spare < sizeof(UWord))
         block->words = (const UWord*)custom->start;
      return True;
   }
   Slab* slab = block_index.latest_slab;
   if (UNLIKELY(id - slab->first_id >= slab->n_slots))
      slab = block_index.latest_slab = block_index_slab_of(id);
   Slot slot = slab_slot(slab, id - slab->first_id);
   if (slot.record->state != SLOT_LIVE || UNLIKELY(word_map_get(&block_index.carved, slot.start)))
      return False;
   *block = (Block){id, slot.start, slot_block_size(&slot), ledger.sites.items[slot.record->site]};
   if (LIKELY(block->size < block_index.plain_limit))
      block->words = (const UWord*)slot.start;
   return True;
}

Bool block_index_find_custom(Addr address, Block* block);

// The block that the address points at or into. `site` is left unset.
ALWAYS_INLINE Bool block_index_find(Addr address, Block* block)
{
   if (UNLIKELY(address - block_index.custom_start < block_index.custom_end - block_index.custom_start) &&
      block_index_find_custom(address, block))
      return True;
   Slot slot;
   if (!allocator_block_around(address, &slot) || UNLIKELY(word_map_get(&block_index.carved, slot.start)))
      return False;
   block->id = slot.slab->first_id + (BlockId)(slot.record - slot.slab->slots);
   block->start = slot.start;
   block->size = slot_block_size(&slot);
   return True;
}
