// SPDX-License-Identifier: GPL-2.0-or-later
// A block's marks are cleared when it is allocated, counted when it is freed, and move with its contents.

#include "use/site_use.h"

#include "capture/callees.h"
#include "heap/allocator.h"
#include "heap/pools.h"
#include "use/marks.h"
#include "use/packs.h"
#include "use/periods.h"

static UseAccounts accounts;
static UInt stale_age = NEVER_STALE;

// The old block of the realloc that the ledger is telling of.
static struct {
   const Site* site;
   Addr start;
   SizeT size;
} resized;

ALWAYS_INLINE SiteUse* use_of(const Site* site)
{
   while (UNLIKELY(accounts.by_site.count <= site->id))
      vector_push(&accounts.by_site, (SiteUse){{0}});
   return &accounts.by_site.items[site->id];
}

// The program can go on without the marks, and figures from a part of them would be wrong.
static NEVER_INLINE Bool cover_or_give_up(Addr start, SizeT size)
{
   if (start + size >= start && cells_cover(start, size))
      return True;
   VG_(umsg)("--track=use has no memory for the marks of a block of %'lu bytes, and stops here.\n", size);
   packs_drop_all();
   cells_drop_all();
   ledger.use = NULL;
   return False;
}

ALWAYS_INLINE Bool cover(Addr start, SizeT size)
{
   Addr before = start - CELL_BYTES;
   return LIKELY(
             size < CHUNK_BYTES && (before ^ (start + size)) < CHUNK_BYTES && *cells_chunk_entry(start)) ||
      cover_or_give_up(start, size);
}

ALWAYS_INLINE void begin_block(const Site* site, Addr start, SizeT size)
{
   if (!cover(start, size))
      return;
   marks_clear(start, size);
   marks_note_birth(start);
   // Where these two are the allocator's own, they have filled the block before we hear of it.
   if (UNLIKELY(site->callee == &callee_strdup || site->callee == &callee_strndup))
      marks_set(MARK_WRITE, start, size);
}

ALWAYS_INLINE void count_freed(const Site* site, Addr start, SizeT size)
{
   unused_add(&use_of(site)->freed, marks_judge(start, size, NEVER_STALE));
}

// A pool's chunk shares its marks with the block around it, which lives on.
static Bool has_own_marks(const Site* site)
{
   return site->family < FAMILY_CUSTOM && site_is_in_or_ignored(&ledger, site, ledger.heap_of_malloc);
}

// What the new block keeps of the old one is judged with the new one.
static void move_block(const Site* old_site, Addr from, SizeT old_size, Addr to, SizeT size)
{
   SizeT kept = MIN_OF(old_size, size);
   if (!cover(to, size))
      return;
   count_freed(old_site, from + kept, old_size - kept);
   if (to != from)
      marks_copy(to, from, kept);
   marks_clear(to + kept, size - kept);
   marks_note_birth(to);
   if (has_own_marks(old_site) && to - from >= old_size && from - to >= size)
      marks_release(from, old_size);
}

static void on_block_event(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (!use_is_tracked_in(&ledger, site->heap))
      return;
   if (event == BLOCK_ALLOCATED) {
      begin_block(site, start, size);
   } else if (event == BLOCK_FREED) {
      count_freed(site, start, size);
      if (UNLIKELY(size > MAX_SLOT_SIZE) && has_own_marks(site))
         marks_release(start, size);
   } else if (event == BLOCK_RESIZED_FROM) {
      resized.site = site;
      resized.start = start;
      resized.size = size;
   } else {
      move_block(resized.site, resized.start, resized.size, start, size);
   }
}

// The program has moved the contents itself, if at all, and those accesses count. So the marks stay where
// they are, and only the parts that the block gains or loses need care.
void site_use_note_move(const Site* site, Range from, Range to)
{
   if (!use_is_tracked_in(&ledger, site->heap) || !cover(to.start, to.end - to.start))
      return;
   if (from.start == to.start)
      move_block(site, from.start, from.end - from.start, to.start, to.end - to.start);
   marks_note_birth(to.start);
}

static void update_window(void)
{
   accounts.window = periods_window(&stale_age);
}

static Unused judge(Addr start, SizeT size)
{
   return marks_judge(start, size, stale_age);
}

static UInt list_used_words(Addr start, SizeT size, Addr* words, UInt capacity)
{
   return marks_list_used_words(start, size, stale_age, words, capacity);
}

static void count_slots(void)
{
   for (Slab* slab = allocator_next_slab(NULL); slab; slab = allocator_next_slab(slab)) {
      for (UInt i = 0; i < slab->n_slots; i++) {
         Slot slot = slab_slot(slab, i);
         if (slot.record->state == SLOT_LIVE)
            unused_add(&use_of(ledger.sites.items[slot.record->site])->live,
               judge(slot.start, slot_block_size(&slot)));
      }
   }
}

static void count_table(const BlockTable* table)
{
   TableBlocks blocks = block_table_list(table);
   vector_for_each (block, &blocks)
      unused_add(&use_of((*block)->site)->live, judge((*block)->start, (*block)->size));
   vector_free(&blocks);
}

static void deduct(ULong* sum, ULong part)
{
   *sum -= MIN_OF(*sum, part);
}

// As with the live bytes, a chunk's bytes no longer count for the block that it borrows them from.
static void count_custom_blocks(void)
{
   CustomBlocks custom = pools_all_blocks();
   vector_for_each (item, &custom) {
      const CustomBlock* block = *item;
      if (!use_is_tracked_in(&ledger, block->site->heap))
         continue;
      Unused unused = judge(block->start, block->size);
      unused_add(&use_of(block->site)->live, unused);
      const Site* lender = pool_block_lender(block);
      if (!lender)
         continue;
      Unused* lenders = &use_of(lender)->live;
      deduct(&lenders->unread, unused.unread);
      deduct(&lenders->untouched, unused.untouched);
      deduct(&lenders->stale, unused.stale);
   }
   vector_free(&custom);
}

static void update_sites(void)
{
   update_window();
   vector_for_each (site, &accounts.by_site)
      site->live = (Unused){0};
   count_slots();
   vector_for_each (table, &ledger.tables)
      if (use_is_tracked_in(&ledger, (*table)->heap))
         count_table(*table);
   count_custom_blocks();
   // A fresh chunk's untouched bytes are stale for the old block around it, but are not that block's bytes.
   for (UInt id = 0; id < accounts.by_site.count; id++) {
      ULong* stale = &accounts.by_site.items[id].live.stale;
      *stale = MIN_OF(*stale, ledger.sites.items[id]->live.bytes);
   }
}

void site_use_start(void)
{
   accounts = (UseAccounts){.update_window = update_window,
      .update_sites = update_sites,
      .judge = judge,
      .list_used_words = list_used_words};
   ledger.use = &accounts;
   heaps_listen(&ledger, on_block_event);
}
