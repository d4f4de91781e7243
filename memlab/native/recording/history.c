// SPDX-License-Identifier: GPL-2.0-or-later
// The timelines of the heaps.

#include "native/recording/history.h"

#include "common/options/options.h"
#include "native/recording/site_table.h"

enum {
   ADDED_SNAPSHOTS = 4, // as in a ledger
   // Splitting a point by site reads every tally. The wait before the next keeps that below 1% of the time.
   US_PER_TALLY = 8,
   FEW_TALLIES = 2000,
};

static struct {
   Timeline timelines[N_HEAPS];
   ULong split_due_us;
   VECTOR(Long) live_by_site;
} history;

void history_start(void)
{
   TimeUnit unit = options.time_unit == TIME_BYTES ? TIME_BYTES : TIME_INSTRUCTIONS;
   for (HeapNumber heap = 0; heap < N_HEAPS; heap++)
      timeline_start(&history.timelines[heap], unit, options.max_snapshots - ADDED_SNAPSHOTS);
}

static void free_timelines(Timeline* timelines)
{
   for (HeapNumber heap = 0; heap < N_HEAPS; heap++)
      heap_free_history(&timelines[heap].snapshots);
}

void history_free(History* copy)
{
   free_timelines(copy->timelines);
}

void history_forget(void)
{
   free_timelines(history.timelines);
   vector_free(&history.live_by_site);
   memset(&history, 0, sizeof history);
}

// The lock keeps new sites out. Gives the number of tallies.
static ULong sum_tallies(HeapNumber heap, HeapState* state)
{
   UInt n_sites = site_table_count();
   vector_reserve(&history.live_by_site, n_sites + 1);
   history.live_by_site.count = n_sites;
   memset(history.live_by_site.items, 0, n_sites * sizeof(Long));
   ULong n_tallies = 0;
   for (const Lane* lane = lanes_first(); lane; lane = lane->next) {
      for (UInt site = 0; lane->heap == heap && site < n_sites; site++) {
         if (!lane->tallies.pages[site >> INDEX_PAGE_BITS])
            site |= (1 << INDEX_PAGE_BITS) - 1;
         const Tally* tally = site_index_get(&lane->tallies, site);
         if (!tally || (tally->record.flags & SITE_IS_IGNORED))
            continue;
         Amount live = tally->live;
         amount_add(&state->live, live);
         state->time[TIME_BYTES] += 2 * tally->allocated.bytes - live.bytes;
         history.live_by_site.items[site] += (Long)live.bytes;
         n_tallies++;
      }
   }
   return n_tallies;
}

static void sum_totals(HeapState* state)
{
   for (const Lane* lane = lanes_first(); lane; lane = lane->next) {
      if (lane->heap != HEAP_MALLOC || !lane->totals)
         continue;
      ThreadTotals sums = *lane->totals;
      amount_add(&sums.allocated, lane->earlier.allocated);
      amount_add(&sums.freed, lane->earlier.freed);
      amount_add(&state->live,
         (Amount){sums.allocated.bytes - sums.freed.bytes, sums.allocated.blocks - sums.freed.blocks});
      state->time[TIME_BYTES] += sums.allocated.bytes + sums.freed.bytes;
   }
}

static void add_point(Timeline* timeline, const HeapState* state, Bool has_sites, ULong now)
{
   Bool has_all = (timeline->n_taken + 1) % options.detailed_frequency == 0;
   Snapshot snapshot = {*state, !has_sites ? DETAIL_NONE : has_all ? DETAIL_ALL_SITES : DETAIL_MAIN_SITES};
   Long least = has_all ? 1 : MAX_OF(1, (Long)(state->live.bytes + MAIN_SITE_PARTS - 1) / MAIN_SITE_PARTS);
   for (SizeT site = 0; has_sites && site < history.live_by_site.count; site++)
      if (history.live_by_site.items[site] >= least)
         vector_push(&snapshot.shares, (Share){(Site*)site, history.live_by_site.items[site]});
   timeline_add(timeline, &snapshot, now);
}

static void add_points(HeapNumber heap, ULong now_us)
{
   Timeline* timeline = &history.timelines[heap];
   HeapState state = {{0}};
   Bool has_sites = heap != HEAP_MALLOC || now_us >= history.split_due_us;
   if (!has_sites) {
      sum_totals(&state);
   } else {
      ULong n_tallies = sum_tallies(heap, &state);
      if (heap == HEAP_MALLOC && n_tallies > FEW_TALLIES)
         history.split_due_us = now_us + n_tallies * US_PER_TALLY;
   }
   state.live = amount_made_whole(state.live, heap == HEAP_MALLOC ? recorder.sample_bytes : 0);
   for (const Lane* lane = lanes_first(); lane; lane = lane->next)
      if (lane->heap == heap)
         state.time[TIME_INSTRUCTIONS] = MAX_OF(state.time[TIME_INSTRUCTIONS], lane->record->last_us);
   // Another lane may have read the clock since this one did.
   now_us = MAX_OF(now_us, state.time[TIME_INSTRUCTIONS]);
   ULong now = timeline->unit == TIME_BYTES ? state.time[TIME_BYTES] : now_us;
   add_point(timeline, &state, has_sites, now);
   if (timeline_was_quiet(timeline, state.time[timeline->unit], now)) {
      state.time[TIME_INSTRUCTIONS] = now_us;
      add_point(timeline, &state, has_sites, now);
   }
}

// It needs the lock. The heap mmap has no running totals, and changes so seldom that a point is always due.
static Bool is_due_by_bytes(HeapNumber heap)
{
   HeapState state = {{0}};
   sum_totals(&state);
   return heap != HEAP_MALLOC || state.time[TIME_BYTES] >= history.timelines[heap].due;
}

void history_note_time(const Lane* lane, ULong now_us)
{
   const Timeline* timeline = &history.timelines[lane->heap];
   Bool counts_bytes = timeline->unit == TIME_BYTES;
   if ((!counts_bytes && now_us < __atomic_load_n(&timeline->due, __ATOMIC_RELAXED)) || !recording_try_lock())
      return;
   if ((!counts_bytes || is_due_by_bytes(lane->heap)) &&
      memory_is_at_hand((SizeT)site_table_count() * 8 * sizeof(Share))) {
      this_thread.went_deep = True;
      add_points(lane->heap, now_us);
   }
   recording_unlock();
}

void history_copy(History* into)
{
   for (HeapNumber heap = 0; heap < N_HEAPS; heap++) {
      vector_for_each (original, &history.timelines[heap].snapshots) {
         Snapshot copy = {original->state, original->detail};
         if (original->shares.count > 0) {
            vector_reserve(&copy.shares, original->shares.count);
            memcpy(copy.shares.items, original->shares.items, original->shares.count * sizeof(Share));
            copy.shares.count = original->shares.count;
         }
         vector_push(&into->timelines[heap].snapshots, copy);
      }
   }
}
