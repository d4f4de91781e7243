// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the core's census about each resident page of the program.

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
   Census census;
   PageMap pages;
   RangeMap static_data;
} Survey;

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

static RssPart use_of(const Survey* survey, const NSegment* segment, Addr page)
{
   if (range_map_overlaps(&program_allocator.pages, page, page + VKI_PAGE_SIZE))
      return RSS_ALLOCATOR;
   if (segment->kind == SkFileC || range_map_find(&survey->static_data, page))
      return RSS_FILES;
   return stacks_is_on_any_stack(page) ? RSS_STACKS : RSS_MAPPINGS;
}

static void count_segment(Survey* survey, const NSegment* segment)
{
   if (is_valgrinds(segment) || (!segment->hasR && segment->end - segment->start >= RESERVATION_SIZE))
      return;
   for (Addr page = segment->start; page < segment->end; page += VKI_PAGE_SIZE)
      if (page_map_resident_bytes(&survey->pages, page, page + 1))
         census_count_page(&survey->census, page, use_of(survey, segment, page));
}

static BlockAccount block_at(const void* blocks, SizeT index)
{
   return table_block_account(((TableBlock* const*)blocks)[index]);
}

Rss rss_measure(const BlockTable* blocks)
{
   TableBlocks sorted = block_table_sorted(blocks);
   Survey survey = {
      {{VKI_PAGE_SIZE}, &ledger, sorted.count, block_at, sorted.items}, .static_data = list_static_data()};
   page_map_open(&survey.pages);
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      NSegment segment = *VG_(am_find_nsegment)(starts[i]);
      count_segment(&survey, &segment);
   }
   VG_(free)(starts);
   page_map_close(&survey.pages);
   vector_free(&sorted);
   range_map_free(&survey.static_data);
   return census_finish(&survey.census);
}
