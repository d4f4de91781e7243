// SPDX-License-Identifier: GPL-2.0-or-later
// A heap's peaks, snapshots and history.

#include "core/accounts/heap.h"

#include "core/accounts/ledger.h"

// With up to this many sites, every snapshot can afford to look at all of them.
enum { FEW_SITES = 20000 };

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

static Detail next_detail(Ledger* ledger, Heap* heap)
{
   if ((heap->timeline.n_taken + 1) % ledger->settings.detailed_frequency == 0)
      return DETAIL_ALL_SITES;
   // With more sites, a snapshot looks at them only if enough allocations have passed to make that cheap in
   // comparison.
   ULong allocations = 0;
   for (UInt bin = 0; bin < N_SIZE_BINS; bin++)
      allocations += heap->by_size[bin].blocks;
   if (heap->sites.count > FEW_SITES &&
      allocations - heap->allocations_at_last_detail < heap->sites.count / 8)
      return DETAIL_NONE;
   heap->allocations_at_last_detail = allocations;
   return DETAIL_MAIN_SITES;
}

static HeapState state_at_present(Ledger* ledger, const Heap* heap)
{
   HeapState state = heap->now;
   state.time[TIME_INSTRUCTIONS] = ledger->clock.instructions;
   state.time[TIME_MS] = clock_read_ms(&ledger->clock);
   return state;
}

void heap_record_snapshot(Ledger* ledger, Heap* heap)
{
   Timeline* timeline = &heap->timeline;
   HeapState present = state_at_present(ledger, heap);
   ULong now = present.time[timeline->unit];
   Snapshot snapshot = take_snapshot(heap, &heap->now, next_detail(ledger, heap), live_bytes);
   timeline_add(timeline, &snapshot, now);
   if (timeline_was_quiet(timeline, heap->now.time[timeline->unit], now)) {
      snapshot = take_snapshot(heap, &present, next_detail(ledger, heap), live_bytes);
      timeline_add(timeline, &snapshot, now);
   }
}

Snapshot heap_snapshot_now(Ledger* ledger, Heap* heap)
{
   HeapState state = state_at_present(ledger, heap);
   return take_snapshot(heap, &state, DETAIL_ALL_SITES, live_bytes);
}

static Bool is_same_state(const HeapState* a, const HeapState* b)
{
   return memcmp(a, b, sizeof *a) == 0;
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

Snapshots heap_history(Ledger* ledger, Heap* heap)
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
   vector_push(&history, heap_snapshot_now(ledger, heap));
   return history;
}

void heap_free_history(Snapshots* history)
{
   vector_for_each (snapshot, history)
      vector_free(&snapshot->shares);
   vector_free(history);
}
