// SPDX-License-Identifier: GPL-2.0-or-later
// Goes through a program's resident pages and its live blocks together, in order of address.

#include "core/accounts/census.h"

static void charge_pinning(Census* census, Addr page, SizeT n_blocks, SizeT free_bytes)
{
   if (!census->by_site)
      census->by_site = host_alloc(census->ledger->sites.count * sizeof(Pinning));
   census->rss.pinned += free_bytes;
   for (SizeT i = 0; i < n_blocks; i++) {
      Site* site = census->block_at(census->blocks, census->next_block + i).site;
      Pinning* pinning = &census->by_site[site->id];
      pinning->site = site;
      pinning->pinned += free_bytes / n_blocks + (i < free_bytes % n_blocks);
      pinning->pages += pinning->last_page != page;
      pinning->last_page = page;
   }
}

void census_count_page(Census* census, Addr page, RssPart use)
{
   SizeT page_size = census->rss.page_size;
   Addr end = page + page_size;
   SizeT live = 0;
   SizeT n_blocks = 0;
   while (census->next_block + n_blocks < census->n_blocks) {
      BlockAccount block = census->block_at(census->blocks, census->next_block + n_blocks);
      if (block.start >= end)
         break;
      if (n_blocks == 0 && block.start + MAX_OF(block.size, 1) <= page) {
         census->next_block++;
         continue;
      }
      if (block.start + block.size > page)
         live += MIN_OF(block.start + block.size, end) - MAX_OF(block.start, page);
      n_blocks++;
   }
   live = MIN_OF(live, page_size);
   census->rss.total += page_size;
   census->rss.parts[RSS_LIVE] += live;
   census->rss.parts[n_blocks > 0 ? RSS_ALLOCATOR : use] += page_size - live;
   // In a page that is full of the smallest blocks, headers and padding alone can take more than half.
   if (n_blocks > 0 && live + n_blocks * 3 * sizeof(Addr) < page_size / 2)
      charge_pinning(census, page, n_blocks, page_size - live);
}

static Int compare_pinning(const void* left, const void* right)
{
   const Pinning* a = left;
   const Pinning* b = right;
   return a->pinned != b->pinned ? COMPARE(b->pinned, a->pinned) : COMPARE(a->site->id, b->site->id);
}

Rss census_finish(Census* census)
{
   for (SizeT id = 0; census->by_site && id < census->ledger->sites.count; id++)
      if (census->by_site[id].pages > 0)
         vector_push(&census->rss.pinning, census->by_site[id]);
   vector_sort(&census->rss.pinning, compare_pinning);
   host_free(census->by_site);
   return census->rss;
}
