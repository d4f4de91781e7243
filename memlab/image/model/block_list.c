// SPDX-License-Identifier: GPL-2.0-or-later
// Packs live blocks.

#include "image/model/block_list.h"

static NarrowBlock pack(BlockList* list, const BlockGroup* group, const LiveBlock* block)
{
   SizeT distance = block->start - group->base;
   if (LIKELY(distance % BLOCK_GRAIN == 0 && distance / BLOCK_GRAIN <= 0xFFFF && block->size < IS_WIDE))
      return (NarrowBlock){distance / BLOCK_GRAIN, block->size};
   vector_push(&list->wide, (Extent){block->start, block->size});
   return (NarrowBlock){list->wide.count - 1 - group->first_wide, IS_WIDE};
}

BlockList block_list_make(const LiveBlock* blocks, UInt count)
{
   BlockList list = {count, host_alloc(count * sizeof(NarrowBlock)),
      host_alloc((count / BLOCKS_IN_GROUP + 1) * sizeof(BlockGroup)),
      .site_by_size = host_alloc((LAST_SIZE_CLASS + 1) * sizeof(UInt))};
   Bool size_tells_site = True;
   for (UInt i = 0; i < count; i++) {
      BlockGroup* group = &list.groups[i / BLOCKS_IN_GROUP];
      if (i % BLOCKS_IN_GROUP == 0)
         *group = (BlockGroup){blocks[i].start & -(Addr)BLOCK_GRAIN, list.wide.count};
      list.narrow[i] = pack(&list, group, &blocks[i]);
      UInt* site = &list.site_by_size[MIN_OF((SizeT)blocks[i].size, LAST_SIZE_CLASS)];
      size_tells_site &= !*site || *site == blocks[i].site + 1U;
      *site = blocks[i].site + 1U;
   }
   UInt* sites = size_tells_site ? NULL : block_list_renew_sites(&list);
   for (UInt i = 0; sites && i < count; i++)
      sites[i] = blocks[i].site;
   return list;
}

UInt* block_list_renew_sites(BlockList* list)
{
   if (!list->sites)
      list->sites = host_alloc(list->count * sizeof(UInt));
   return list->sites;
}

void block_list_free(BlockList* list)
{
   host_free(list->narrow);
   host_free(list->groups);
   host_free(list->sites);
   host_free(list->site_by_size);
   vector_free(&list->wide);
   *list = (BlockList){0};
}
