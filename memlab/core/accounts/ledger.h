// SPDX-License-Identifier: GPL-2.0-or-later
// The ledger has the accounts of one process: its sites, its heaps and its clock. A host reports each change
// of a block with the functions here.

#pragma once

#include "core/accounts/heap.h"
#include "core/support/word_map.h"

typedef enum {
   BLOCK_ALLOCATED,
   BLOCK_FREED,
   BLOCK_RESIZED_FROM, // a realloc's old block. BLOCK_RESIZED_TO follows at once
   BLOCK_RESIZED_TO,
} BlockEvent;

// For a freed block, `site` is the one that allocated it.
typedef void (*BlockListener)(BlockEvent event, Site* site, Addr start, SizeT size);

typedef struct {
   TimeUnit time_unit;      // of the timelines
   UInt max_snapshots;      // in a heap's history
   UInt detailed_frequency; // one snapshot in so many lists every site
   Bool counts_pages;       // the main heap has mapped pages, and not malloc's blocks
} LedgerSettings;

enum { THREAD_NAME_SIZE = 16 };

typedef struct {
   HChar text[THREAD_NAME_SIZE];
} ThreadName;

// The state of ignored_reallocs.c.
typedef struct {
   Bool is_in_use;
   WordMap former_by_start; // from where a block is now, to the BlockAccount that it had before
   Addr moving;             // the old address in a realloc that is under way
   // What those blocks still count for in their former heap. `ignored_heap` counts them too, at their present
   // sizes, so a sum over both heaps must deduct this.
   Amount kept;
} IgnoredReallocs;

typedef struct Ledger {
   Clock clock;
   Bool has_listeners;
   Heap main_heap;
   Heap ignored_heap; // has the blocks from an --ignore-fn, which are still checked for leaks

   SiteList sites; // by id
   SiteBuckets site_buckets;
   VECTOR(Heap*) heaps; // those that reports show. The first is the main one
   VECTOR(struct BlockTable*) tables;
   const Heap* heap_of_malloc; // the main heap, unless that counts pages and another heap is named malloc

   UInt running_thread;
   VECTOR(ThreadName) thread_names; // by thread number. The host fills them in
   VECTOR(BlockListener) listeners;
   IgnoredReallocs ignored_reallocs;
   LedgerSettings settings;
   struct UseAccounts* use; // NULL unless the host tracks which bytes are used
} Ledger;

// Sets up the main and the ignored heap of a zeroed ledger. The ledger must not move afterwards.
void ledger_start(Ledger* ledger, const LedgerSettings* settings);

// Sets up one more heap and lists it.
void heap_start(Ledger* ledger, Heap* heap, const HChar* name);

// Charges what follows to this thread. Threads are numbered from 0 in order of creation.
void heaps_switch_thread(Ledger* ledger, UInt number);

// For a forked child. Marks all sites as inherited, and starts the peaks and the totals by thread and by size
// afresh.
void heaps_inherit(Ledger* ledger);

// The listener hears of every block of every heap.
void heaps_listen(Ledger* ledger, BlockListener listener);
void heaps_tell_listeners(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size);

ALWAYS_INLINE Bool site_is_in_or_ignored(const Ledger* ledger, const Site* site, const Heap* heap)
{
   return site->heap == heap || site->heap == &ledger->ignored_heap;
}

// The steps of a change. Use them only for a change that the functions further down do not cover.

ALWAYS_INLINE void heap_begin_change(Ledger* ledger, Heap* heap)
{
   ULong ms = clock_read_ms(&ledger->clock);
   TimeUnit unit = heap->timeline.unit;
   ULong now = unit == TIME_INSTRUCTIONS ? ledger->clock.instructions
      : unit == TIME_MS                  ? ms
                                         : heap->now.time[TIME_BYTES];
   if (UNLIKELY(now >= heap->timeline.due))
      heap_record_snapshot(ledger, heap);
   heap->now.time[TIME_INSTRUCTIONS] = ledger->clock.instructions;
   heap->now.time[TIME_MS] = ms;
}

ALWAYS_INLINE void site_change_live(Ledger* ledger, Site* site, Long bytes, Long blocks)
{
   site_settle(site);
   site->block_time +=
      (double)(Long)site->live.blocks * (double)(Long)(ledger->clock.instructions - site->last_change);
   site->last_change = ledger->clock.instructions;
   site->live.bytes += bytes;
   site->live.blocks += blocks;
   site->heap->now.live.bytes += bytes;
   site->heap->now.live.blocks += blocks;
   if (UNLIKELY(site->is_inherited))
      site->heap->own_peak_level += bytes;
}

ALWAYS_INLINE void site_count_allocation(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (UNLIKELY(ledger->has_listeners))
      heaps_tell_listeners(ledger, event, site, start, size);
   Heap* heap = site->heap;
   Amount* bin = &heap->by_size[size <= 1 ? 0 : 64 - __builtin_clzll(size - 1)];
   bin->bytes += size;
   bin->blocks++;
   heap->thread->allocated.bytes += size;
   heap->thread->allocated.blocks++;
   heap->last_allocated = start;
   site->allocated.bytes += size;
   site->allocated.blocks++;
   site->min_size = MIN_OF(site->min_size, size);
   site->max_size = MAX_OF(site->max_size, size);
}

ALWAYS_INLINE void site_count_free(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (UNLIKELY(ledger->has_listeners))
      heaps_tell_listeners(ledger, event, site, start, size);
   Heap* heap = site->heap;
   heap->thread->freed.bytes += size;
   heap->thread->freed.blocks++;
   site->temporary += heap->last_allocated == start;
   heap->last_allocated = 0;
}

// Whole changes.

ALWAYS_INLINE void heap_add_block(Ledger* ledger, const BlockAccount* block)
{
   Heap* heap = block->site->heap;
   heap_begin_change(ledger, heap);
   site_change_live(ledger, block->site, (Long)block->size, 1);
   site_count_allocation(ledger, BLOCK_ALLOCATED, block->site, block->start, block->size);
   heap->now.extra += block->extra;
   heap->now.time[TIME_BYTES] += block->size + block->extra;
   heap_end_growth(heap);
}

ALWAYS_INLINE void heap_remove_block(Ledger* ledger, const BlockAccount* block)
{
   Heap* heap = block->site->heap;
   heap_begin_change(ledger, heap);
   site_change_live(ledger, block->site, -(Long)(block->size - block->lent), -1);
   site_count_free(ledger, BLOCK_FREED, block->site, block->start, block->size);
   heap->now.extra -= block->extra;
   heap->now.time[TIME_BYTES] += block->size + block->extra;
}

// A realloc: one free and one allocation, with no instant at which both blocks count.
void heap_replace_block(Ledger* ledger, const BlockAccount* old, const BlockAccount* replacement);

// Changes a site's live amount without counting an allocation or a free.
void heap_adjust(Ledger* ledger, Site* site, Long bytes, Long blocks, Long extra);

void heap_change_stacks(Ledger* ledger, Heap* heap, Long bytes);
