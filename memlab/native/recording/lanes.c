// SPDX-License-Identifier: GPL-2.0-or-later
// Makes lanes and their tallies, and hands them from one thread to the next.

#include "native/recording/lanes.h"

#include "native/recording/site_table.h"
#include "native/recording/store.h"
#include "native/stacks/own_memory.h"

// For a thread whose stack has an unknown size.
enum { LARGEST_UNKNOWN_STACK = 16 << 20 };

static struct {
   Lane* first;
   UInt count;
   UInt n_shared_records;
   SiteIndex* thread_records;
} lanes;

Bool lanes_start(void)
{
   lanes.thread_records = private_take(sizeof(SiteIndex));
   return lanes.thread_records != NULL;
}

void lanes_forget(void)
{
   for (Lane* lane = lanes.first; lane; lane = lane->next)
      known_stacks_free(&lane->known);
   memset(&lanes, 0, sizeof lanes);
}

Lane* lanes_first(void)
{
   return __atomic_load_n(&lanes.first, __ATOMIC_ACQUIRE);
}

UInt lanes_count(void)
{
   return __atomic_load_n(&lanes.count, __ATOMIC_RELAXED);
}

Lane* lane_new(HeapNumber heap)
{
   Lane* lane = private_take(sizeof *lane);
   if (!lane || !(lane->record = store_take((Record){RECORD_LANE, .number = heap}, sizeof(LaneRecord))))
      return NULL;
   store_commit();
   lane->heap = heap;
   lane->books = &recorder.header->books[heap];
   lane->next = lanes.first;
   __atomic_store_n(&lanes.first, lane, __ATOMIC_RELEASE);
   return lane;
}

ThreadRecord* lanes_thread_record(UInt number)
{
   void** slot = site_index_slot(lanes.thread_records, number);
   if (slot && !*slot &&
      (*slot = store_take((Record){RECORD_THREAD, .number = number}, sizeof(ThreadRecord))))
      store_commit();
   return slot ? *slot : NULL;
}

static void close_totals(Lane* lane)
{
   if (lane->totals && lane->heap == HEAP_MALLOC) {
      amount_add(&lane->earlier.allocated, lane->totals->allocated);
      amount_add(&lane->earlier.freed, lane->totals->freed);
   }
}

// A server may start threads without end. From some number on, all that share a lane share a record.
static ThreadRecord* record_for(const Lane* lane, const Thread* thread)
{
   if (thread->number < N_NUMBERED_THREADS)
      return lanes_thread_record(thread->number);
   if (lane->thread && lane->thread->record.number >= N_NUMBERED_THREADS)
      return lane->thread;
   return lanes_thread_record(N_NUMBERED_THREADS + lanes.n_shared_records++ % N_NUMBERED_THREADS);
}

static NEVER_INLINE Lane* set_up_lane(void)
{
   Thread* thread = threads_adopt();
   if (!thread) {
      recording_lacks_memory();
      return NULL;
   }
   recording_lock();
   if (thread->generation != recorder.generation || !thread->lane)
      thread->lane = lane_new(HEAP_MALLOC);
   thread->generation = recorder.generation;
   Lane* lane = thread->lane;
   ThreadRecord* record = lane ? record_for(lane, thread) : NULL;
   if (record && record != lane->thread) {
      close_totals(lane);
      lane->thread = record;
      lane->totals = &record->totals[HEAP_MALLOC];
   }
   if (record && !thread->has_ended)
      __atomic_store_n(&lanes.count, lanes.count + 1, __ATOMIC_SEQ_CST);
   recording_unlock();
   if (!record)
      return NULL;
   record->name = thread_own_name();
   lane->last_allocated = lane->foreign_stack = 0;
   lane->credit = lane->pace = 0;
   if (lane->known.bounds.high != thread->stack_high || lane->known.bounds.low != thread->stack_low)
      known_stacks_forget(&lane->known);
   lane->known.bounds = (StackBounds){thread->stack_low, thread->stack_high};
   this_thread.lane = lane;
   this_thread.generation = recorder.generation;
   return lane;
}

Lane* lane_of_this_thread(void)
{
   return LIKELY(this_thread.generation == recorder.generation) ? this_thread.lane : set_up_lane();
}

Tally* lane_add_tally(Lane* lane, UInt site)
{
   UInt flags = site_table_get(site)->record.flags & ~SITE_IS_TRUNCATED;
   flags |= site < recorder.header->n_inherited_sites ? SITE_IS_INHERITED : 0;
   recording_lock();
   void** slot = site_index_slot(&lane->tallies, site);
   Tally* tally = slot ? store_take((Record){RECORD_TALLY, flags, .number = site}, sizeof *tally) : NULL;
   if (tally) {
      tally->min_size = ~0ULL;
      store_commit();
      *slot = tally;
   }
   recording_unlock();
   return tally;
}

// A thread that we did not see start has a stack as deep as it has been found readable. A guard page ends it.
static void extend_bounds(Lane* lane, Addr sp)
{
   Thread* thread = this_thread.thread;
   Addr page = sp & -(Addr)SMALLEST_PAGE;
   if (page >= thread->stack_low || thread->stack_high - page > LARGEST_UNKNOWN_STACK ||
      page <= lane->foreign_stack)
      return;
   OwnMemory memory;
   own_memory_open(&memory, 0, 0);
   for (Addr at = page; at < thread->stack_low; at += SMALLEST_PAGE) {
      if (!own_memory_has_page(&memory, at)) {
         lane->foreign_stack = at;
         return;
      }
   }
   lane->known.bounds.low = thread->stack_low = page;
}

Tally* lane_learn_stack(Lane* lane, const Callee* callee, const StackStart* start, UWord tag, UInt flags)
{
   this_thread.went_deep = True;
   if (!this_thread.thread->knows_stack_size)
      extend_bounds(lane, start->sp);
   const SiteRecord* site =
      site_table_intern(callee, flags, known_stacks_walk(&lane->known, start, recorder.depth));
   Tally* tally = site ? lane_tally(lane, site->record.number) : NULL;
   if (tally)
      known_stacks_remember(&lane->known, start, tag, tally);
   return tally;
}

void lanes_note_end_of_thread(void)
{
   __atomic_store_n(&lanes.count, lanes.count - 1, __ATOMIC_RELAXED);
}

void lanes_inherit(void)
{
   lanes.count = this_thread.generation == recorder.generation;
   for (Lane* lane = lanes.first; lane; lane = lane->next) {
      known_stacks_forget(&lane->known);
      close_totals(lane);
      lane->balance = lane->credit = 0;
      memset(lane->record->by_size, 0, sizeof lane->record->by_size);
   }
}
