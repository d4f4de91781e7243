// SPDX-License-Identifier: GPL-2.0-or-later
// A heap: the accounts of one kind of memory, with its exact peak and its timeline.
//
// A peak costs nothing to record. It only raises the heap's stamp; a site that is about to change and has an
// older stamp has not changed since the peak, so it saves its live bytes then.

#pragma once

#include "core/accounts/clock.h"
#include "core/accounts/timeline.h"

typedef struct {
   Amount allocated;
   Amount freed;
} ThreadTotals;

enum { N_SIZE_BINS = 65 };

typedef enum {
   BLOCK_ALLOCATED,
   BLOCK_FREED,
   BLOCK_RESIZED_FROM, // a realloc's old block. BLOCK_RESIZED_TO follows at once
   BLOCK_RESIZED_TO,
} BlockEvent;

// For a freed block, `site` is the one that allocated it.
typedef void (*BlockListener)(BlockEvent event, Site* site, Addr start, SizeT size);

typedef struct Heap {
   HeapState now; // its time is that of the last change
   ULong stamp;
   Addr last_allocated;
   ThreadTotals* thread; // the running thread's
   SizeT admin;          // overhead assumed for each block
   SizeT rounding;       // the alignment that sizes are assumed to be rounded to, less 1
   ULong alarm_bytes;    // `on_alarm` is called after any growth that leaves more than this live
   void (*on_alarm)(struct Heap* heap);
   Timeline timeline;

   HeapState peak;
   ULong peak_stamp;
   HeapState massif_peak;
   ULong massif_peak_total;
   ULong massif_peak_stamp;
   // In a forked child, its own blocks peak anew when more than this is live, inherited blocks included.
   ULong own_peak_level;
   ULong own_peak_stamp;

   Amount by_size[N_SIZE_BINS];  // bin N has the sizes above 2^(N-1), up to 2^N
   VECTOR(ThreadTotals) threads; // by thread number
   SiteList sites;
   ULong allocations_at_last_detail;
   const HChar* name;
   Bool is_in_massif_total; // false under --heap=no
} Heap;

typedef VECTOR(Heap*) HeapList;

// The heaps that reports show. The first is the main one.
extern HeapList all_heaps;
extern Heap main_heap;

// Blocks from an --ignore-fn. They are still checked for leaks.
extern Heap ignored_heap;

ALWAYS_INLINE Bool site_is_in_or_ignored(const Site* site, const Heap* heap)
{
   return site->heap == heap || site->heap == &ignored_heap;
}

// What memcheck's totals count although no block came or went: calls with a bad pointer. It also leaves out
// the frees that a pool makes by itself.
typedef struct {
   Amount allocated;
   Long n_frees;
} UsageCorrection;

extern UsageCorrection usage_correction;

void heaps_start(SizeT alignment);

// Sets up one more heap and lists it.
void heap_start(Heap* heap, const HChar* name);

// Charges what follows to this thread, numbered from 0 in order of creation.
void heaps_switch_thread(UInt number);

// In a forked child, starts the totals by thread and by size afresh.
void heaps_inherit(void);

// The listener hears of every block of every heap.
void heaps_listen(BlockListener listener);
extern Bool heaps_have_listeners;
void heaps_tell_listeners(BlockEvent event, Site* site, Addr start, SizeT size);

void heap_record_snapshot(Heap* heap);
void heap_record_peaks(Heap* heap);

// Brings the site's share of the peaks up to date. Readers of those fields call it first.
ALWAYS_INLINE void site_settle(Site* site)
{
   const Heap* heap = site->heap;
   if (site->stamp == heap->stamp)
      return;
   if (site->stamp < heap->peak_stamp)
      site->at_peak = site->live;
   if (site->stamp < heap->massif_peak_stamp)
      site->bytes_at_massif_peak = site->live.bytes;
   if (UNLIKELY(site->stamp < heap->own_peak_stamp))
      site->at_own_peak = site->live;
   site->stamp = heap->stamp;
}

// The steps of a change. Use them only for a change that the functions further down do not cover.

ALWAYS_INLINE void heap_begin_change(Heap* heap)
{
   ULong ms = clock_ms();
   TimeUnit unit = heap->timeline.unit;
   ULong now = unit == TIME_INSTRUCTIONS ? clock_now.instructions
      : unit == TIME_MS                  ? ms
                                         : heap->now.time[TIME_BYTES];
   if (UNLIKELY(now >= heap->timeline.due))
      heap_record_snapshot(heap);
   heap->now.time[TIME_INSTRUCTIONS] = clock_now.instructions;
   heap->now.time[TIME_MS] = ms;
}

ALWAYS_INLINE void site_change_live(Site* site, Long bytes, Long blocks)
{
   site_settle(site);
   site->block_time +=
      (double)(Long)site->live.blocks * (double)(Long)(clock_now.instructions - site->last_change);
   site->last_change = clock_now.instructions;
   site->live.bytes += bytes;
   site->live.blocks += blocks;
   site->heap->now.live.bytes += bytes;
   site->heap->now.live.blocks += blocks;
   if (UNLIKELY(site->is_inherited))
      site->heap->own_peak_level += bytes;
}

ALWAYS_INLINE void site_count_allocation(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (UNLIKELY(heaps_have_listeners))
      heaps_tell_listeners(event, site, start, size);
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

ALWAYS_INLINE void site_count_free(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (UNLIKELY(heaps_have_listeners))
      heaps_tell_listeners(event, site, start, size);
   Heap* heap = site->heap;
   heap->thread->freed.bytes += size;
   heap->thread->freed.blocks++;
   site->temporary += heap->last_allocated == start;
   heap->last_allocated = 0;
}

ALWAYS_INLINE void heap_end_growth(Heap* heap)
{
   if (heap->now.live.bytes > heap->peak.live.bytes || heap->now.live.bytes > heap->own_peak_level ||
      heap_state_total(&heap->now) > heap->massif_peak_total)
      heap_record_peaks(heap);
   if (UNLIKELY(heap->now.live.bytes > heap->alarm_bytes))
      heap->on_alarm(heap);
}

// What massif would assume that the allocator adds to a block of this size.
ALWAYS_INLINE SizeT heap_overhead(const Heap* heap, SizeT size)
{
   return heap->admin + (size ? -size & heap->rounding : heap->rounding + (heap->rounding > 0));
}

// Whole changes.

typedef struct {
   Site* site;
   Addr start;
   SizeT size;
   SizeT extra; // the block's overhead
   SizeT lent;  // bytes of it that are charged to pool chunks instead
} BlockAccount;

ALWAYS_INLINE BlockAccount block_account(Site* site, Addr start, SizeT size)
{
   return (BlockAccount){site, start, size, heap_overhead(site->heap, size), 0};
}

ALWAYS_INLINE void heap_add_block(const BlockAccount* block)
{
   Heap* heap = block->site->heap;
   heap_begin_change(heap);
   site_change_live(block->site, (Long)block->size, 1);
   site_count_allocation(BLOCK_ALLOCATED, block->site, block->start, block->size);
   heap->now.extra += block->extra;
   heap->now.time[TIME_BYTES] += block->size + block->extra;
   heap_end_growth(heap);
}

ALWAYS_INLINE void heap_remove_block(const BlockAccount* block)
{
   Heap* heap = block->site->heap;
   heap_begin_change(heap);
   site_change_live(block->site, -(Long)(block->size - block->lent), -1);
   site_count_free(BLOCK_FREED, block->site, block->start, block->size);
   heap->now.extra -= block->extra;
   heap->now.time[TIME_BYTES] += block->size + block->extra;
}

// A realloc: one free and one allocation, with no instant at which both blocks count.
void heap_replace_block(const BlockAccount* old, const BlockAccount* replacement);

// Changes a site's live amount without counting an allocation or a free.
void heap_adjust(Site* site, Long bytes, Long blocks, Long extra);

void heap_change_stacks(Heap* heap, Long bytes);

// The heap as it is now, with every live site. Free its shares.
Snapshot heap_snapshot_now(Heap* heap);

// The timeline with the peaks and the present state in their places. Free it with heap_free_history.
Snapshots heap_history(Heap* heap);
void heap_free_history(Snapshots* history);
