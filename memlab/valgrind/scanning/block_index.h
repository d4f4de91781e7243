// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers every block for one search, and finds the block that a word points into.

#pragma once

#include "core/support/word_map.h"
#include "heap/allocator.h"
#include "heap/pools.h"

// Heap slots are numbered by address, free ones included; custom blocks follow.
typedef UInt BlockId;
#define NO_BLOCK (~(BlockId)0)

typedef struct {
   BlockId id;
   Addr start;
   SizeT size;
   Site* site;
} Block;

typedef struct {
   Addr start;
   SizeT size;
   Site* site;
   UInt enclosing; // the index of the custom block around it, plus 1
} IndexedCustomBlock;

typedef struct {
   BlockId n_ids;
   BlockId n_slot_ids;
   VECTOR(Slab*) slabs;
   VECTOR(UInt) slab_of_page; // the slab that has the first id of each page of ids
   VECTOR(IndexedCustomBlock) custom;
   Addr custom_start, custom_end;
   WordMap carved; // heap blocks that hold custom blocks. As in memcheck, only the inner ones count
   Block overlap;  // a custom block that overlaps another in a way that no pool allows, if it has a site
} BlockIndex;

// Holds until the program runs again, or, for blocks that were live, until it frees something.
extern BlockIndex block_index;

void block_index_build(void);

// False if no block has the id.
Bool block_index_get(BlockId id, Block* block);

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
