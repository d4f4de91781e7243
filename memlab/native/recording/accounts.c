// SPDX-License-Identifier: GPL-2.0-or-later
// What a lane does only now and then: peaks, publishing, the clock and the alarms.

#include "native/recording/accounts.h"

#include "native/recording/history.h"
#include "native/recording/sampling.h"
#include "native/recording/store.h"

enum {
   // A lane doubles its credit if it looks up again this soon, and starts from nothing after a longer pause.
   BUSY_US = 200,
   PAUSE_US = 2000,
   // Each new peak makes all threads fetch the books again. So with several, it must be higher by 1/1024.
   PEAK_MARGIN_BITS = 10,
};

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

static struct {
   ULong above[N_ALARMS];
   void (*ring[N_ALARMS])(AlarmKind kind);
} ON_OWN_LINE alarms = {{NO_ALARM, NO_ALARM}};

static Long ignored_live ON_OWN_LINE;

void accounts_start(void)
{
   ignored_live = 0;
}

void tally_settle(Tally* tally, const Books* books)
{
   Long peak = LOAD(books->peak);
   Long own_peak = LOAD(books->own_peak);
   tally->at_own_peak = tally_at_own_peak(tally, own_peak);
   tally->at_peak = tally_at_peak(tally, peak);
   // A reader of a killed process must not find the new peak with the old share.
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   tally->seen_peak = peak;
   tally->stamp = peak + own_peak;
}

// Gives the new value. A lone thread may set a peak at every free, and needs no atomic operation for it.
static Long raise_to(Long* place, Long value) // NOLINT(readability-non-const-parameter): builtins write it
{
   Long old = LOAD(*place);
   if (old < value && lanes_count() <= 1)
      STORE(*place, value);
   else
      while (old < value &&
         !__atomic_compare_exchange_n(place, &old, value, True, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
         continue;
   return MAX_OF(old, value);
}

// Another thread may leave a level that is too low. The next free corrects that.
static void raise_peaks(Books* books, Long peak, Long own_peak)
{
   peak = raise_to(&books->peak, peak);
   own_peak = raise_to(&books->own_peak, own_peak);
   raise_to((Long*)&books->stamp, peak + own_peak);
   Long level = MIN_OF(peak, own_peak + LOAD(books->inherited_live));
   STORE(books->level, level + (lanes_count() > 1 ? level >> PEAK_MARGIN_BITS : 0));
}

void accounts_note_peak(Lane* lane)
{
   Books* books = lane->books;
   Long live = LOAD(books->live) + lane->balance;
   if (live > LOAD(books->peak)) {
      STORE(books->peak_us, lane->grown_us);
      STORE(books->peak_turnover, lane->totals->allocated.bytes + lane->totals->freed.bytes);
   }
   raise_peaks(books, live, live - LOAD(books->inherited_live));
}

void accounts_publish(Lane* lane)
{
   // Other threads may now free what this one has kept from them, and it may never free anything itself.
   if (lanes_count() > 1)
      accounts_look_for_peak(lane);
   __atomic_fetch_add(&lane->books->live, lane->balance, __ATOMIC_RELAXED);
   lane->balance = 0;
}

static Long watched_bytes(AlarmKind kind, Long live)
{
   live += kind == ALARM_OF_ALL ? LOAD(ignored_live) : 0;
   return MAX_OF(live, 0);
}

// Gives the bytes that the lane may add before an alarm could be due.
static Long watch_alarms(const Lane* lane)
{
   ULong room = LARGEST_CREDIT;
   for (AlarmKind kind = 0; kind < N_ALARMS && lane->heap == HEAP_MALLOC; kind++) {
      ULong above = __atomic_load_n(&alarms.above[kind], __ATOMIC_ACQUIRE);
      ULong level = watched_bytes(kind, LOAD(lane->books->live) + lane->balance);
      if (level <= above)
         room = MIN_OF(room, above - level);
      else if (__atomic_compare_exchange_n(
                  &alarms.above[kind], &above, NO_ALARM, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
         this_thread.alarms_due |= SET_OF(kind);
   }
   return (Long)room;
}

static void begin_change(Lane* lane)
{
   ULong now = clock_us();
   ULong elapsed = now - lane->record->last_us;
   history_note_time(lane, now);
   lane->record->last_us = now;
   if (elapsed > PAUSE_US)
      lane->pace = 0;
   else if (elapsed < BUSY_US)
      lane->pace = MIN_OF(lane->pace * 2 + CREDIT_OF_A_CHANGE, LARGEST_CREDIT);
}

static void end_change(Lane* lane)
{
   if (lane->balance >= LARGEST_CREDIT || lane->balance <= -LARGEST_CREDIT)
      accounts_publish(lane);
   Long room = watch_alarms(lane);
   lane->credit = MIN_OF(lane->pace, room);
   lane->grown_us = lane->record->last_us;
}

// An ignored block counts only for the leak search and the heap limit.
static void change_ignored(Lane* lane, Tally* tally, Amount change)
{
   amount_add(&tally->live, change);
   __atomic_fetch_add(&ignored_live, (Long)change.bytes, __ATOMIC_RELAXED);
   Long room = watch_alarms(lane);
   lane->credit = MIN_OF(lane->credit, room);
}

static void shrink_inherited(Books* books, Long bytes)
{
   __atomic_fetch_sub(&books->inherited_live, bytes, __ATOMIC_RELAXED);
   raise_peaks(books, 0, 0);
}

static Amount weight_in(const Lane* lane, SizeT size)
{
   return lane->heap == HEAP_MALLOC && recorder.sample_bytes ? sampling_weight(size) : (Amount){size, 1};
}

void accounts_add(Lane* lane, Tally* tally, Addr start, SizeT size)
{
   Amount weight = weight_in(lane, size);
   if (tally->record.flags & SITE_IS_IGNORED) {
      amount_add(&tally->allocated, weight);
      change_ignored(lane, tally, weight);
      return;
   }
   Bool looks_up = !lane_spend(lane, weight.bytes);
   if (looks_up)
      begin_change(lane);
   tally_count_allocation(lane, tally, start, size, weight);
   if (looks_up)
      end_change(lane);
}

void accounts_remove(Lane* lane, Tally* tally, Addr start, SizeT size)
{
   Amount weight = weight_in(lane, size);
   if (tally->record.flags & SITE_IS_IGNORED) {
      change_ignored(lane, tally, (Amount){-weight.bytes, -weight.blocks});
      return;
   }
   Bool looks_up = !lane_spend(lane, weight.bytes);
   if (looks_up)
      begin_change(lane);
   tally_count_free(lane, tally, start, weight);
   if (tally->record.flags & SITE_IS_INHERITED)
      shrink_inherited(lane->books, (Long)weight.bytes);
   if (looks_up)
      end_change(lane);
}

void accounts_adjust(Lane* lane, Tally* tally, Amount change)
{
   begin_change(lane);
   accounts_look_for_peak(lane);
   tally_change_live(lane, tally, change);
   if (tally->record.flags & SITE_IS_INHERITED)
      shrink_inherited(lane->books, -(Long)change.bytes);
   end_change(lane);
}

void accounts_note_realloc(Tally* tally, SizeT old_size, SizeT size)
{
   Bool is_sampled = recorder.sample_bytes && heap_of_record(&tally->record) == HEAP_MALLOC;
   ULong calls = is_sampled ? sampling_weight(size).blocks : 1;
   tally->reallocs += calls;
   tally->realloc_copied += MIN_OF(old_size, size) * calls >> (is_sampled ? FRACTION_BITS : 0);
}

// The child's peak starts afresh, or the parent's earlier one would hide it.
void accounts_inherit(void)
{
   Books* books = recorder.header->books;
   memset(books, 0, N_HEAPS * sizeof *books);
   Record* record;
   store_for_each(record)
   {
      if (record->kind == RECORD_THREAD)
         memset(((ThreadRecord*)record)->totals, 0, sizeof((ThreadRecord*)record)->totals);
      if (record->kind != RECORD_TALLY)
         continue;
      Tally* tally = (Tally*)record;
      record->flags |= SITE_IS_INHERITED;
      tally->seen_peak = -1;
      tally->stamp = ~0ULL;
      if (!(record->flags & SITE_IS_IGNORED))
         books[heap_of_record(record)].live += (Long)tally->live.bytes;
   }
   for (HeapNumber heap = 0; heap < N_HEAPS; heap++) {
      books[heap].inherited_live = books[heap].live;
      books[heap].peak_us = clock_us();
      raise_peaks(&books[heap], books[heap].live, 0);
   }
}

void accounts_ring_alarms(void)
{
   UInt due = this_thread.alarms_due;
   this_thread.alarms_due = 0;
   for (AlarmKind kind = N_ALARMS; kind-- > 0;)
      if (SET_HAS(due, kind))
         alarms.ring[kind](kind);
}

void recording_set_alarm(AlarmKind kind, ULong above, void (*ring)(AlarmKind kind))
{
   if (ring)
      alarms.ring[kind] = ring;
   __atomic_store_n(&alarms.above[kind], above, __ATOMIC_RELEASE);
   // A running thread may overwrite this. It then sees the alarm when its credit is spent.
   for (Lane* lane = lanes_first(); lane; lane = lane->next)
      STORE(lane->credit, 0);
}

ULong recording_alarm_level(AlarmKind kind)
{
   Long live = LOAD(recorder.header->books[HEAP_MALLOC].live);
   for (Lane* lane = lanes_first(); lane; lane = lane->next)
      live += lane->heap == HEAP_MALLOC ? LOAD(lane->balance) : 0;
   return watched_bytes(kind, live);
}

RecordedTotals recording_totals(void)
{
   RecordedTotals sums = {{0}};
   Long peak = LOAD(recorder.header->books[HEAP_MALLOC].peak);
   Record* record;
   store_for_each(record)
   {
      if (record->kind != RECORD_TALLY || (record->flags & (SITE_IS_IGNORED | SITE_IS_MAPPING)))
         continue;
      amount_add(&sums.live, ((Tally*)record)->live);
      amount_add(&sums.peak, tally_at_peak((Tally*)record, peak));
      amount_add(&sums.allocated, ((Tally*)record)->allocated);
   }
   if ((Long)sums.live.bytes > (Long)sums.peak.bytes)
      sums.peak = sums.live;
   return (RecordedTotals){amount_made_whole(sums.live, recorder.sample_bytes),
      amount_made_whole(sums.peak, recorder.sample_bytes),
      amount_made_whole(sums.allocated, recorder.sample_bytes)};
}
