// SPDX-License-Identifier: GPL-2.0-or-later
// A heap: the accounts of one kind of memory, with its exact peak and its timeline.
//
// Recording a peak does not visit the sites. It only raises a counter, the heap's stamp. Before a site
// changes, it compares its own stamp with the heap's. If its own is older, the site has not changed since the
// peak, so it saves its live bytes as its share of that peak.

#pragma once

#include "core/accounts/timeline.h"

struct Ledger;

typedef struct {
   Amount allocated;
   Amount freed;
} ThreadTotals;

enum { N_SIZE_BINS = 65 };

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
   // A forked child also has a peak of its own blocks, without the inherited ones. That peak is passed when
   // the whole heap has more live bytes than this.
   ULong own_peak_level;
   ULong own_peak_stamp;

   Amount by_size[N_SIZE_BINS];  // bin N has the sizes above 2^(N-1), up to 2^N
   VECTOR(ThreadTotals) threads; // by thread number
   SiteList sites;
   ULong allocations_at_last_detail;
   const HChar* name;
   struct BlockTable* table; // if its live blocks are kept in one
   Bool is_in_massif_total;  // false under --heap=no
} Heap;

void heap_record_snapshot(struct Ledger* ledger, Heap* heap);
void heap_record_peaks(Heap* heap);

// Brings the site's share of the peaks up to date. Call it before reading `at_peak` and the like.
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

// What one block counts for.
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

// The heap as it is now, with every live site. Free its shares.
Snapshot heap_snapshot_now(struct Ledger* ledger, Heap* heap);

// The timeline with the peaks and the present state in their places. Free it with heap_free_history.
Snapshots heap_history(struct Ledger* ledger, Heap* heap);
void heap_free_history(Snapshots* history);
