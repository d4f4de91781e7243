// SPDX-License-Identifier: GPL-2.0-or-later
// What of an image was in memory, by site and by use.

#include "image/examiner/resident.h"

#include "core/writers/profile.h"
#include "image/symbols/frame_names.h"

// `*region` is where the last range ended, or NULL.
static ULong resident_bytes(const Image* image, const Region** region, Addr start, Addr end)
{
   ULong bytes = 0;
   for (Addr next; start < end; start = next) {
      if (!*region || start < (*region)->start || start >= (*region)->end)
         *region = image_region_at(image, start);
      if (!*region)
         break;
      next = MIN_OF((*region)->pages ? (start | (image->page_size - 1)) + 1 : (*region)->end, end);
      bytes += region_page(image, *region, start) & PAGE_RESIDENT ? next - start : 0;
   }
   return bytes;
}

void resident_count_by_site(const ImageView* view, ULong* by_site)
{
   const Region* region = NULL;
   for (BlockId id = 0; id < view->blocks->list.count; id++) {
      Extent block = block_list_at(&view->blocks->list, id);
      by_site[block_list_site(&view->blocks->list, id, block.size)] +=
         resident_bytes(view->image, &region, block.start, block.start + block.size);
   }
   vector_for_each (table, &view->view.ledger->tables) {
      TableBlocks blocks = (*table)->kind == TABLE_OF_HANDLES ? (TableBlocks){0} : block_table_list(*table);
      vector_for_each (item, &blocks) {
         const TableBlock* block = *item;
         by_site[block->site->id] +=
            resident_bytes(view->image, &region, block->start, block->start + block->size);
      }
      vector_free(&blocks);
   }
}

static BlockAccount block_at(const void* context, SizeT index)
{
   const ImageView* view = context;
   Extent block = block_list_at(&view->blocks->list, index);
   UInt site = block_list_site(&view->blocks->list, index, block.size);
   return (BlockAccount){view->view.ledger->sites.items[site], block.start, block.size};
}

static RssPart use_of(const ImageView* view, const Region* region, Addr page)
{
   if ((region->path && region->path[0] == '/') || image_object_at(image_symbols_objects(), page))
      return RSS_FILES;
   const Range* heap = ranges_next(&view->blocks->live.allocator_memory, page);
   if (heap && heap->start < page + view->image->page_size)
      return RSS_ALLOCATOR;
   return ranges_have(&view->stacks.all, page) ? RSS_STACKS : RSS_MAPPINGS;
}

static void write_arenas(Json* json, const HeapWalk* walk)
{
   json_open(json, "arenas", '[');
   vector_for_each (arena, &walk->arenas) {
      json_open(json, NULL, '{');
      json_string(json, "allocator", arena->allocator);
      json_number(json, "number", arena->number);
      json_count(json, "live", arena->live_bytes);
      json_count(json, "live_blocks", arena->live_blocks);
      json_count(json, "free", arena->free_bytes);
      json_count(json, "resident_free", arena->resident_free_bytes);
      json_close(json, '}');
   }
   json_close(json, ']');
}

void resident_write_rss(Json* json, const ImageView* view)
{
   const Image* image = view->image;
   Census census = {{image->page_size}, view->view.ledger, view->view.n_ids, block_at, view};
   vector_for_each (region, &image->regions)
      for (Addr page = region->start; region->pages && page < region->end; page += image->page_size)
         if ((region_page(image, region, page) & PAGE_RESIDENT) && !ranges_have(&view->ours, page))
            census_count_page(&census, page, use_of(view, region, page));
   Rss rss = census_finish(&census);
   json_open(json, "rss", '{');
   profile_write_rss_fields(json, &rss);
   write_arenas(json, &view->blocks->walk);
   json_close(json, '}');
   vector_free(&rss.pinning);
}
