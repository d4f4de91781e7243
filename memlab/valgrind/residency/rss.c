// SPDX-License-Identifier: GPL-2.0-or-later
// Goes through the program's resident pages and its live blocks together, in order of address.

#include "residency/rss.h"

#include "capture/stacks.h"
#include "platform/page_map.h"
#include "scanning/scanning.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"

// Inaccessible memory of this size is a reservation, and not worth asking about page by page.
enum { RESERVATION_SIZE = 1 << 30 };

typedef struct {
   Rss rss;
   PageMap pages;
   TableBlocks blocks;
   SizeT next_block; // the first that may reach the present page
   RangeMap static_data;
   Pinning* by_site;
} Census;

// The kernel maps most of a program's zeroed data as anonymous memory.
static RangeMap list_static_data(void)
{
   RangeMap data = {0};
   for (const DebugInfo* object = VG_(next_DebugInfo)(NULL); object; object = VG_(next_DebugInfo)(object)) {
      Addr start = VG_(DebugInfo_get_bss_avma)(object);
      SizeT size = VG_(DebugInfo_get_bss_size)(object);
      const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
      if (size > 0 && code && code->kind == SkFileC)
         range_map_add(&data, VG_PGROUNDDN(start), VG_PGROUNDUP(start + size));
   }
   return data;
}

static Bool is_valgrinds(const NSegment* segment)
{
   const HChar* path = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   const NSegment* tool = VG_(am_find_nsegment)((Addr)rss_measure);
   return path &&
      (VG_(strstr)(path, "/vgpreload_") || (segment->ino == tool->ino && segment->dev == tool->dev));
}

static void charge_pinning(Census* census, Addr page, SizeT end_block, SizeT free_bytes)
{
   SizeT n_blocks = end_block - census->next_block;
   census->rss.pinned += free_bytes;
   for (SizeT i = 0; i < n_blocks; i++) {
      Site* site = census->blocks.items[census->next_block + i]->site;
      Pinning* pinning = &census->by_site[site->id];
      pinning->site = site;
      pinning->pinned += free_bytes / n_blocks + (i < free_bytes % n_blocks);
      pinning->pages += pinning->last_page != page;
      pinning->last_page = page;
   }
}

static RssPart use_of(const Census* census, const NSegment* segment, Addr page)
{
   if (range_map_overlaps(&program_allocator.pages, page, page + VKI_PAGE_SIZE))
      return RSS_ALLOCATOR;
   if (segment->kind == SkFileC || range_map_find(&census->static_data, page))
      return RSS_FILES;
   return stacks_is_on_any_stack(page) ? RSS_STACKS : RSS_MAPPINGS;
}

static void count_page(Census* census, const NSegment* segment, Addr page)
{
   TableBlock** blocks = census->blocks.items;
   Addr end = page + VKI_PAGE_SIZE;
   while (census->next_block < census->blocks.count &&
      blocks[census->next_block]->start + MAX_OF(blocks[census->next_block]->size, 1) <= page)
      census->next_block++;
   SizeT live = 0;
   SizeT i = census->next_block;
   for (; i < census->blocks.count && blocks[i]->start < end; i++)
      if (blocks[i]->start + blocks[i]->size > page)
         live += MIN_OF(blocks[i]->start + blocks[i]->size, end) - MAX_OF(blocks[i]->start, page);
   live = MIN_OF(live, VKI_PAGE_SIZE);

   Bool has_blocks = i > census->next_block;
   census->rss.total += VKI_PAGE_SIZE;
   census->rss.parts[RSS_LIVE] += live;
   census->rss.parts[has_blocks ? RSS_ALLOCATOR : use_of(census, segment, page)] += VKI_PAGE_SIZE - live;
   // In a page that is full of the smallest blocks, headers and padding alone can take more than half.
   SizeT occupied = live + (i - census->next_block) * 3 * sizeof(Addr);
   if (has_blocks && occupied < VKI_PAGE_SIZE / 2)
      charge_pinning(census, page, i, VKI_PAGE_SIZE - live);
}

static void count_segment(Census* census, const NSegment* segment)
{
   if (is_valgrinds(segment) || (!segment->hasR && segment->end - segment->start >= RESERVATION_SIZE))
      return;
   for (Addr page = segment->start; page < segment->end; page += VKI_PAGE_SIZE)
      if (page_map_resident_bytes(&census->pages, page, page + 1))
         count_page(census, segment, page);
}

static Int compare_pinning(const void* left, const void* right)
{
   const Pinning* a = left;
   const Pinning* b = right;
   return a->pinned != b->pinned ? COMPARE(b->pinned, a->pinned) : COMPARE(a->site->id, b->site->id);
}

Rss rss_measure(const BlockTable* blocks)
{
   Census census = {.blocks = block_table_sorted(blocks),
      .static_data = list_static_data(),
      .by_site = VG_(calloc)("memlab.pinning", ledger.sites.count + 1, sizeof(Pinning))};
   page_map_open(&census.pages);
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      NSegment segment = *VG_(am_find_nsegment)(starts[i]);
      count_segment(&census, &segment);
   }
   VG_(free)(starts);
   page_map_close(&census.pages);

   vector_for_each (site, &blocks->heap->sites)
      if (census.by_site[(*site)->id].pages > 0)
         vector_push(&census.rss.pinning, census.by_site[(*site)->id]);
   vector_sort(&census.rss.pinning, compare_pinning);
   VG_(free)(census.by_site);
   vector_free(&census.blocks);
   range_map_free(&census.static_data);
   return census.rss;
}
