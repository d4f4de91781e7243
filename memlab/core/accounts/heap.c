// SPDX-License-Identifier: GPL-2.0-or-later
// A heap's accounts: the changes that are too rare to inline, snapshots and peaks.

#include "core/accounts/heap.h"

#include "core/accounts/ignored_reallocs.h"

// The history adds two peaks, the last change and the present state.
enum { ADDED_SNAPSHOTS = 4 };

// Up to this many sites, looking at all of them for each snapshot costs nothing that shows.
enum { FEW_SITES = 20000 };

HeapList all_heaps;
Heap main_heap;
Heap ignored_heap;
UsageCorrection usage_correction;

Bool heaps_have_listeners;

static UInt running_thread;
static VECTOR(BlockListener) listeners;

void heaps_listen(BlockListener listener)
{
   vector_push(&listeners, listener);
   heaps_have_listeners = True;
}

void heaps_tell_listeners(BlockEvent event, Site* site, Addr start, SizeT size)
{
   vector_for_each (listener, &listeners)
      (*listener)(event, site, start, size);
}

static void switch_thread(Heap* heap)
{
   while (heap->threads.count <= running_thread)
      vector_push(&heap->threads, (ThreadTotals){{0}});
   heap->thread = &heap->threads.items[running_thread];
}

void heap_start(Heap* heap, const HChar* name)
{
   *heap = (Heap){.name = name, .alarm_bytes = ~0ULL, .own_peak_level = ~0ULL, .is_in_massif_total = True};
   timeline_start(&heap->timeline, options.time_unit, options.max_snapshots - ADDED_SNAPSHOTS);
   switch_thread(heap);
   vector_push(&all_heaps, heap);
}

void heaps_start(SizeT alignment)
{
   heap_start(&main_heap, options.pages_as_heap ? "pages" : "malloc");
   main_heap.admin = options.heap_admin;
   main_heap.rounding = options.pages_as_heap ? 0 : alignment - 1;
   main_heap.is_in_massif_total = options.heap;

   ignored_heap.timeline.due = ignored_heap.alarm_bytes = ignored_heap.own_peak_level = ~0ULL;
   switch_thread(&ignored_heap);
}

void heaps_switch_thread(UInt number)
{
   running_thread = number;
   vector_for_each (heap, &all_heaps)
      switch_thread(*heap);
   switch_thread(&ignored_heap);
}

void heaps_inherit(void)
{
   sites_inherit_all();
   vector_for_each (heap, &all_heaps) {
      VG_(memset)((*heap)->by_size, 0, sizeof(*heap)->by_size);
      VG_(memset)((*heap)->threads.items, 0, (*heap)->threads.count * sizeof(ThreadTotals));
      // The parent's earlier peak would hide the child's. The massif file keeps it, as massif's does.
      (*heap)->peak = (*heap)->now;
      (*heap)->own_peak_level = (*heap)->now.live.bytes;
      (*heap)->peak_stamp = (*heap)->own_peak_stamp = ++(*heap)->stamp;
   }
}

void heap_record_peaks(Heap* heap)
{
   heap->stamp++;
   if (heap->now.live.bytes > heap->peak.live.bytes) {
      heap->peak = heap->now;
      heap->peak_stamp = heap->stamp;
   }
   if (heap->now.live.bytes > heap->own_peak_level) {
      heap->own_peak_level = heap->now.live.bytes;
      heap->own_peak_stamp = heap->stamp;
   }
   ULong total = heap->is_in_massif_total ? heap_state_total(&heap->now) : heap->now.stacks;
   if (total > heap->massif_peak_total) {
      heap->massif_peak = heap->now;
      heap->massif_peak_total = total;
      heap->massif_peak_stamp = heap->stamp;
   }
}

static void change_extra(Heap* heap, Long bytes, Long extra)
{
   Long total = bytes + extra;
   heap->now.extra += extra;
   heap->now.time[TIME_BYTES] += total < 0 ? -total : total;
   heap_end_growth(heap);
}

void heap_replace_block(const BlockAccount* old, const BlockAccount* replacement)
{
   Site* site = replacement->site;
   site->reallocs++;
   site->realloc_copied += MIN_OF(old->size, replacement->size);
   if (UNLIKELY(old->site->heap != site->heap)) {
      if (site->is_ignored)
         ignored_realloc_keep(old, replacement);
      else
         heap_remove_block(old);
      heap_add_block(replacement);
      return;
   }
   heap_begin_change(site->heap);
   site_change_live(old->site, -(Long)(old->size - old->lent), -1);
   site_count_free(BLOCK_RESIZED_FROM, old->site, old->start, old->size);
   site_change_live(site, (Long)replacement->size, 1);
   site_count_allocation(BLOCK_RESIZED_TO, site, replacement->start, replacement->size);
   change_extra(
      site->heap, (Long)replacement->size - (Long)old->size, (Long)replacement->extra - (Long)old->extra);
}

void heap_adjust(Site* site, Long bytes, Long blocks, Long extra)
{
   heap_begin_change(site->heap);
   site_change_live(site, bytes, blocks);
   change_extra(site->heap, bytes, extra);
}

void heap_change_stacks(Heap* heap, Long bytes)
{
   heap_begin_change(heap);
   // Stacks are counted from where measuring began, so popping older frames must not go below zero.
   bytes = MAX_OF(bytes, -(Long)heap->now.stacks);
   heap->now.stacks += bytes;
   change_extra(heap, bytes, 0);
}

typedef ULong (*SiteBytes)(const Site* site);

static ULong live_bytes(const Site* site)
{
   return site->live.bytes;
}

static ULong peak_bytes(const Site* site)
{
   return site->at_peak.bytes;
}

static ULong massif_peak_bytes(const Site* site)
{
   return site->bytes_at_massif_peak;
}

ALWAYS_INLINE Snapshot take_snapshot(Heap* heap, const HeapState* state, Detail detail, SiteBytes bytes_of)
{
   Snapshot snapshot = {.state = *state, .detail = detail};
   if (detail == DETAIL_NONE)
      return snapshot;
   ULong least =
      detail == DETAIL_ALL_SITES ? 1 : MAX_OF(1, (state->live.bytes + MAIN_SITE_PARTS - 1) / MAIN_SITE_PARTS);
   vector_for_each (site, &heap->sites)
      if (bytes_of(*site) >= least)
         vector_push(&snapshot.shares, (Share){*site, bytes_of(*site)});
   return snapshot;
}

static Detail next_detail(Heap* heap)
{
   if ((heap->timeline.n_taken + 1) % options.detailed_frequency == 0)
      return DETAIL_ALL_SITES;
   // With many sites, looking at each must be paid for by as many allocations.
   ULong allocations = 0;
   for (UInt bin = 0; bin < N_SIZE_BINS; bin++)
      allocations += heap->by_size[bin].blocks;
   if (heap->sites.count > FEW_SITES &&
      allocations - heap->allocations_at_last_detail < heap->sites.count / 8)
      return DETAIL_NONE;
   heap->allocations_at_last_detail = allocations;
   return DETAIL_MAIN_SITES;
}

static HeapState state_at_present(const Heap* heap)
{
   HeapState state = heap->now;
   state.time[TIME_INSTRUCTIONS] = clock_now.instructions;
   state.time[TIME_MS] = clock_ms();
   return state;
}

void heap_record_snapshot(Heap* heap)
{
   Timeline* timeline = &heap->timeline;
   HeapState present = state_at_present(heap);
   ULong now = present.time[timeline->unit];
   Snapshot snapshot = take_snapshot(heap, &heap->now, next_detail(heap), live_bytes);
   timeline_add(timeline, &snapshot, now);
   if (timeline_was_quiet(timeline, heap->now.time[timeline->unit], now)) {
      snapshot = take_snapshot(heap, &present, next_detail(heap), live_bytes);
      timeline_add(timeline, &snapshot, now);
   }
}

Snapshot heap_snapshot_now(Heap* heap)
{
   HeapState state = state_at_present(heap);
   return take_snapshot(heap, &state, DETAIL_ALL_SITES, live_bytes);
}

static Bool is_same_state(const HeapState* a, const HeapState* b)
{
   return VG_(memcmp)(a, b, sizeof *a) == 0;
}

static Bool is_later(const HeapState* a, const HeapState* b)
{
   if (a->time[TIME_BYTES] != b->time[TIME_BYTES])
      return a->time[TIME_BYTES] > b->time[TIME_BYTES];
   return a->time[TIME_INSTRUCTIONS] > b->time[TIME_INSTRUCTIONS];
}

// Puts the snapshot in its place in time, instead of any other of the same state. Gives that place.
static Snapshot* place(Snapshots* history, Snapshot snapshot)
{
   vector_for_each (other, history) {
      if (is_same_state(&other->state, &snapshot.state)) {
         vector_free(&other->shares);
         other->shares = snapshot.shares;
         other->detail = snapshot.detail;
         return other;
      }
   }
   vector_push(history, snapshot);
   SizeT at = history->count - 1;
   for (; at > 0 && is_later(&history->items[at - 1].state, &snapshot.state); at--)
      history->items[at] = history->items[at - 1];
   history->items[at] = snapshot;
   return &history->items[at];
}

Snapshots heap_history(Heap* heap)
{
   Snapshots history = {0};
   vector_for_each (original, &heap->timeline.snapshots) {
      Snapshot copy = {.state = original->state, .detail = original->detail};
      vector_for_each (share, &original->shares)
         vector_push(&copy.shares, *share);
      vector_push(&history, copy);
   }
   vector_for_each (site, &heap->sites)
      site_settle(*site);

   place(&history, take_snapshot(heap, &heap->now, DETAIL_MAIN_SITES, live_bytes));
   place(&history, take_snapshot(heap, &heap->peak, DETAIL_ALL_SITES, peak_bytes))->is_peak = True;
   place(&history, take_snapshot(heap, &heap->massif_peak, DETAIL_ALL_SITES, massif_peak_bytes))
      ->is_massif_peak = True;
   vector_push(&history, heap_snapshot_now(heap));
   return history;
}

void heap_free_history(Snapshots* history)
{
   vector_for_each (snapshot, history)
      vector_free(&snapshot->shares);
   vector_free(history);
}
