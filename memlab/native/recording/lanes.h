// SPDX-License-Identifier: GPL-2.0-or-later
// A lane has the counters that one thread writes, so that threads share nothing while they allocate.
//
// A lane may change its heap by so many bytes, its credit, before it looks up. It then reads the clock, adds
// to the timeline if a point is due, and publishes its balance if that is big. So each lane keeps less than
// 64 KiB from the others, and a lone thread always knows the exact size of the heap.

#pragma once

#include "native/recording/block_map.h"
#include "native/stacks/known_stacks.h"

enum {
   LARGEST_CREDIT = 32 << 10,
   CREDIT_OF_A_CHANGE = 32, // besides its bytes
};

typedef struct Lane {
   Books* books;
   Long balance; // live bytes that are not yet in the books
   Long credit;
   Addr last_allocated;
   ThreadTotals* totals;
   LaneRecord* record;
   KnownStacks known;
   NodeSupply supply;

   HeapNumber heap;
   Long pace;            // the credit that it last took
   ULong grown_us;       // the time of its changes before the present one, as far as it knows
   ThreadTotals earlier; // of the threads that it served before, and of a forked child's parent
   ThreadRecord* thread;
   Addr foreign_stack; // a page that was found not to be part of the thread's stack
   struct Lane* next;
   SiteIndex tallies;
} Lane;

// The calling thread's lane, which is made if need be. NULL if there is no memory.
Lane* lane_of_this_thread(void);

// One that serves no thread in particular. It needs the lock.
Lane* lane_new(HeapNumber heap);

// These give NULL if there is no memory.
Tally* lane_add_tally(Lane* lane, UInt site);
Tally* lane_learn_stack(Lane* lane, const Callee* callee, const StackStart* start, UWord tag, UInt flags);

ALWAYS_INLINE Tally* lane_tally(Lane* lane, UInt site)
{
   Tally* tally = site_index_get(&lane->tallies, site);
   return LIKELY(tally) ? tally : lane_add_tally(lane, site);
}

// The record of the thread with this number, made if need be. It needs the lock.
ThreadRecord* lanes_thread_record(UInt number);

Bool lanes_start(void);
void lanes_forget(void);
void lanes_inherit(void);

Lane* lanes_first(void);
UInt lanes_count(void);              // those whose threads have not ended
void lanes_note_end_of_thread(void); // it needs the lock
