// SPDX-License-Identifier: GPL-2.0-or-later
// Live blocks in order of address, mostly in 4 bytes each.
//
// The blocks are cut into groups, and each block has its distance from the first of its group. A block that
// is too far from that, too big or not aligned is called wide, and is kept whole in a second list. Most of
// those have kilobytes of the heap to themselves.

#pragma once

#include "image/model/live_blocks.h"

enum { BLOCKS_IN_GROUP = 256, BLOCK_GRAIN = 8, IS_WIDE = 0xFFFF, LAST_SIZE_CLASS = 4096 };

typedef struct {
   UShort distance; // in grains. For a wide block, its place among those of its group
   UShort size;     // or IS_WIDE
} NarrowBlock;

typedef struct {
   Addr base;
   UInt first_wide;
} BlockGroup;

typedef struct {
   Addr start;
   SizeT size;
} Extent;

// A zeroed one is empty.
typedef struct {
   UInt count;
   NarrowBlock* narrow;
   BlockGroup* groups;
   VECTOR(Extent) wide;
   UInt* sites;        // by block; or NULL as long as a block's site follows from its size
   UInt* site_by_size; // plus 1. Sizes from LAST_SIZE_CLASS on share an entry
} BlockList;

BlockList block_list_make(const LiveBlock* blocks, UInt count);
void block_list_free(BlockList* list);

// The caller must then give every block its site in this table.
UInt* block_list_renew_sites(BlockList* list);

ALWAYS_INLINE Extent block_list_at(const BlockList* list, UInt index)
{
   NarrowBlock block = list->narrow[index];
   const BlockGroup* group = &list->groups[index / BLOCKS_IN_GROUP];
   if (UNLIKELY(block.size == IS_WIDE))
      return list->wide.items[group->first_wide + block.distance];
   return (Extent){group->base + (Addr)block.distance * BLOCK_GRAIN, block.size};
}

// `size` is that of the block.
ALWAYS_INLINE UInt block_list_site(const BlockList* list, UInt index, SizeT size)
{
   return list->sites ? list->sites[index] : list->site_by_size[MIN_OF(size, LAST_SIZE_CLASS)] - 1;
}

ALWAYS_INLINE void block_list_expect(const BlockList* list, UInt index)
{
   __builtin_prefetch(list->narrow + index);
   __builtin_prefetch(list->groups + index / BLOCKS_IN_GROUP);
   if (list->sites)
      __builtin_prefetch(list->sites + index);
}
