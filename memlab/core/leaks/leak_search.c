// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the marker over a view or a table, and adds up its marks.

#include "core/leaks/leak_search.h"

// Memcheck visits lost blocks by address, which mostly means oldest first. Our addresses depend on the
// blocks' sizes, so we visit the oldest site first instead. A cycle then mostly gets the leader that memcheck
// would choose.
static BlockId* unreached_by_site(const LeakSearch* search, BlockId* n_unreached)
{
   BlockId* next_place = host_alloc((search->n_sites + 1) * sizeof(BlockId));
   Block block;
   for (BlockId id = 0; id < search->n_ids; id++)
      if (!search->marks[id] && view_get(search->view, id, &block))
         next_place[block.site->id + 1]++;
   for (UInt site = 0; site < search->n_sites; site++)
      next_place[site + 1] += next_place[site];
   *n_unreached = next_place[search->n_sites];

   BlockId* order = host_map(*n_unreached * sizeof(BlockId));
   BlockId n_to_visit = *n_unreached ? search->n_ids : 0;
   for (BlockId id = 0; id < n_to_visit; id++)
      if (!search->marks[id] && view_get(search->view, id, &block))
         order[next_place[block.site->id]++] = id;
   host_free(next_place);
   return order;
}

ALWAYS_INLINE void count_block(
   LeakSearch* search, const Site* site, SizeT size, LeakKind kind, ULong led_bytes)
{
   SiteVerdicts* verdicts = &search->by_site[site->id];
   verdicts->by_kind[kind].bytes += size;
   verdicts->by_kind[kind].blocks++;
   verdicts->led_bytes += led_bytes;
}

ALWAYS_INLINE void count_marked(LeakSearch* search, const Marker* marker, const Block* block)
{
   LeakKind kind = mark_kind(marker->marks[block->id]);
   count_block(
      search, block->site, block->size, kind, kind == LEAK_DEFINITE ? marker->led_bytes[block->id] : 0);
}

static void judge_unreached(Marker* marker, BlockId id)
{
   const View* view = marker->view;
   Block block;
   if (!view->lacks_memory &&
      !(view->lacks_threads && id < view->n_ids && view_get(view, id, &block) && block.site->is_inherited))
      marker_lead_from(marker, id);
   else if (!marker->marks[id])
      marker->marks[id] = LEAK_POSSIBLE + 1;
}

static void judge_view(LeakSearch* search)
{
   Marker marker = {search->view, NULL, search->heuristics, search->address_bits, search->marks,
      search->claimed_by, host_map(search->n_ids * sizeof(ULong))};
   marker_start_from_roots(&marker);

   BlockId n_unreached;
   BlockId* order = unreached_by_site(search, &n_unreached);
   for (BlockId i = 0; i < n_unreached; i++)
      judge_unreached(&marker, order[i]);
   host_unmap(order, n_unreached * sizeof(BlockId));
   marker_finish(&marker);

   for (BlockId id = 0; id < search->n_ids; id++) {
      Block block;
      if (!search->marks[id] || !view_get(search->view, id, &block))
         continue;
      count_marked(search, &marker, &block);
      Amount* of_heuristic = &search->by_heuristic[leak_search_heuristic(search, id)];
      of_heuristic->bytes += block.size;
      of_heuristic->blocks++;
      search->n_blocks++;
   }
   host_unmap(marker.led_bytes, search->n_ids * sizeof(ULong));
}

static Bool any_block_is_live(const Ledger* ledger)
{
   vector_for_each (site, &ledger->sites)
      if ((*site)->live.blocks > 0)
         return True;
   return False;
}

void leak_search_free(LeakSearch* search)
{
   host_unmap(search->marks, search->n_ids);
   host_unmap(search->claimed_by, search->n_ids * sizeof(BlockId));
   host_unmap(search->by_site, search->n_sites * sizeof(SiteVerdicts));
   *search = (LeakSearch){.number = search->number};
}

void leak_search_run(LeakSearch* search, const View* view, UInt heuristics)
{
   leak_search_free(search);
   *search = (LeakSearch){.view = view,
      .number = search->number + 1,
      .heuristics = heuristics,
      .address_bits = SET_HAS(heuristics, HEURISTIC_TAGGED) ? view_address_bits(view) : ~(Addr)0,
      .n_ids = view->n_ids,
      .marks = host_map(view->n_ids),
      .claimed_by = host_map(view->n_ids * sizeof(BlockId)),
      .by_site = host_map(view->ledger->sites.count * sizeof(SiteVerdicts)),
      .n_sites = view->ledger->sites.count};
   if (any_block_is_live(view->ledger))
      judge_view(search);
}

// Shortens the way for the blocks in between, so that a long list takes linear time.
static BlockId leader_of(LeakSearch* search, BlockId id)
{
   BlockId leader = id;
   while (leak_search_kind(search, leader) == LEAK_INDIRECT)
      leader = search->claimed_by[leader];
   for (BlockId next; id != leader; id = next) {
      next = search->claimed_by[id];
      search->claimed_by[id] = leader;
   }
   return leader;
}

void leak_search_recount(LeakSearch* search)
{
   host_unmap(search->by_site, search->n_sites * sizeof(SiteVerdicts));
   search->n_sites = search->view->ledger->sites.count;
   search->by_site = host_map(search->n_sites * sizeof(SiteVerdicts));
   for (BlockId id = 0; id < search->n_ids; id++) {
      Block block;
      Block leader;
      if (!search->marks[id] || !view_get(search->view, id, &block))
         continue;
      count_block(search, block.site, block.size, leak_search_kind(search, id), 0);
      if (leak_search_kind(search, id) == LEAK_INDIRECT &&
         view_get(search->view, leader_of(search, id), &leader))
         search->by_site[leader.site->id].led_bytes += block.size;
   }
}

static void judge_overlay(LeakSearch* search, const Overlay* overlay)
{
   SizeT n_ids = search->n_ids + overlay->blocks.count;
   Marker marker = {search->view, overlay, search->heuristics, search->address_bits, host_map(n_ids),
      host_map(n_ids * sizeof(BlockId)), host_map(n_ids * sizeof(ULong))};
   marker_start_from_roots(&marker);
   for (BlockId id = search->n_ids; id < n_ids; id++)
      judge_unreached(&marker, id);
   marker_finish(&marker);

   for (BlockId id = search->n_ids; id < n_ids; id++) {
      Block block = overlay_get(overlay, id);
      count_marked(search, &marker, &block);
      if (overlay->table->on_verdict)
         overlay->table->on_verdict(
            overlay->blocks.items[id - search->n_ids], mark_kind(marker.marks[id]) == LEAK_DEFINITE);
   }
   host_unmap(marker.marks, n_ids);
   host_unmap(marker.claimed_by, n_ids * sizeof(BlockId));
   host_unmap(marker.led_bytes, n_ids * sizeof(ULong));
}

void leak_search_add_table(LeakSearch* search, const BlockTable* table)
{
   Overlay overlay = {search->view, table, block_table_sorted(table)};
   SizeT n_to_mark = 0;
   vector_for_each (item, &overlay.blocks) {
      TableBlock* block = *item;
      if (table->kind == TABLE_OF_HANDLES)
         count_block(search, block->site, block->size, LEAK_DEFINITE, 0);
      else if (table->kind == TABLE_OF_MAPPINGS && block->site->family != FAMILY_CUSTOM)
         count_block(search, block->site, block->size, LEAK_REACHABLE, 0);
      else
         overlay.blocks.items[n_to_mark++] = block;
   }
   overlay.blocks.count = n_to_mark;
   if (n_to_mark > 0)
      judge_overlay(search, &overlay);
   vector_free(&overlay.blocks);
}
