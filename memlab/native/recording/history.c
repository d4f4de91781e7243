// SPDX-License-Identifier: GPL-2.0-or-later
// The timelines of the heaps.

#include "native/recording/history.h"

#include "common/options/options.h"
#include "native/recording/site_table.h"
#include "native/recording/store.h"

enum {
   ADDED_SNAPSHOTS = 4, // as in a ledger
   // A point reads every record. Waiting a microsecond for each so many bytes keeps that near 1% of the time.
   BYTES_PER_US = 256,
};

static struct {
   Timeline timelines[N_HEAPS];
   ULong rest_until_us[N_HEAPS];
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

// The lock keeps new sites out.
static HeapState sum_lanes(HeapNumber heap)
{
   history.live_by_site.count = 0;
   vector_reserve(&history.live_by_site, site_table_count() + 1);
   history.live_by_site.count = site_table_count();
   memset(history.live_by_site.items, 0, site_table_count() * sizeof(Long));
   HeapState state = {{0}};
   Record* record;
   store_for_each(record)
   {
      if (record->kind == RECORD_LANE && record->number == heap)
         state.time[TIME_INSTRUCTIONS] =
            MAX_OF(state.time[TIME_INSTRUCTIONS], ((const LaneRecord*)record)->last_us);
      if (record->kind != RECORD_TALLY || heap_of_record(record) != heap || (record->flags & SITE_IS_IGNORED))
         continue;
      const Tally* tally = (const Tally*)record;
      Amount live = tally->live;
      amount_add(&state.live, live);
      state.time[TIME_BYTES] += 2 * tally->allocated.bytes - live.bytes;
      history.live_by_site.items[record->number] += (Long)live.bytes;
   }
   state.live = amount_made_whole(state.live, heap == HEAP_MALLOC ? recorder.sample_bytes : 0);
   return state;
}

static void add_point(Timeline* timeline, const HeapState* state, ULong now)
{
   Bool has_all = (timeline->n_taken + 1) % options.detailed_frequency == 0;
   Snapshot snapshot = {*state, has_all ? DETAIL_ALL_SITES : DETAIL_MAIN_SITES};
   Long least = has_all ? 1 : MAX_OF(1, (Long)(state->live.bytes + MAIN_SITE_PARTS - 1) / MAIN_SITE_PARTS);
   for (SizeT site = 0; site < history.live_by_site.count; site++)
      if (history.live_by_site.items[site] >= least)
         vector_push(&snapshot.shares, (Share){(Site*)site, history.live_by_site.items[site]});
   timeline_add(timeline, &snapshot, now);
}

static void add_points(HeapNumber heap, ULong now_us)
{
   Timeline* timeline = &history.timelines[heap];
   HeapState state = sum_lanes(heap);
   // Another lane may have read the clock since this one did.
   now_us = MAX_OF(now_us, state.time[TIME_INSTRUCTIONS]);
   ULong now = timeline->unit == TIME_BYTES ? state.time[TIME_BYTES] : now_us;
   if (now < timeline->due)
      return;
   add_point(timeline, &state, now);
   if (timeline_was_quiet(timeline, state.time[timeline->unit], now)) {
      state.time[TIME_INSTRUCTIONS] = now_us;
      add_point(timeline, &state, now);
   }
}

static Bool may_be_due(HeapNumber heap, ULong now_us)
{
   const Timeline* timeline = &history.timelines[heap];
   return now_us >= __atomic_load_n(&history.rest_until_us[heap], __ATOMIC_RELAXED) &&
      (timeline->unit == TIME_BYTES || now_us >= __atomic_load_n(&timeline->due, __ATOMIC_RELAXED));
}

void history_note_time(const Lane* lane, ULong now_us)
{
   if (!may_be_due(lane->heap, now_us) || !recording_try_lock())
      return;
   this_thread.went_deep = True;
   if (memory_is_at_hand((SizeT)site_table_count() * 8 * sizeof(Share)))
      add_points(lane->heap, now_us);
   history.rest_until_us[lane->heap] = now_us + (store_used() - FIRST_RECORD) / BYTES_PER_US;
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
