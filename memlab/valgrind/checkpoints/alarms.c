// SPDX-License-Identifier: GPL-2.0-or-later
// Calls back when the heap has passed a size.

#include "checkpoints/alarms.h"

#include "heap/accounts.h"
#include "platform/cpu.h"

#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

static VECTOR(Alarm*) alarms;
static Bool some_is_due;

ULong alarm_level(const Alarm* alarm)
{
   return ledger.main_heap.now.live.bytes + (alarm->counts_ignored ? ledger.ignored_heap.now.live.bytes : 0);
}

// The thread goes back to the scheduler before its next block, so the program cannot grow any further.
static void end_time_slice(void)
{
   ThreadId tid = VG_(get_running_tid)();
   UInt blocks_left = 0;
   if (tid != VG_INVALID_THREADID)
      VG_(set_shadow_regs_area)(
         tid, 0, offsetof(GuestState, host_EvC_COUNTER), sizeof blocks_left, (const UChar*)&blocks_left);
}

static void watch_heaps(Heap* grown);

static void watch_heap(Heap* heap, ULong room)
{
   heap->on_alarm = watch_heaps;
   heap->alarm_bytes = MIN_OF(heap->alarm_bytes, heap->now.live.bytes + room);
}

static void watch_heaps(Heap* grown)
{
   ledger.main_heap.alarm_bytes = ledger.ignored_heap.alarm_bytes = ALARM_OFF;
   vector_for_each (item, &alarms) {
      const Alarm* alarm = *item;
      ULong level = alarm_level(alarm);
      if (level > alarm->above) {
         some_is_due = True;
      } else if (alarm->counts_ignored) {
         // Their sum cannot pass the mark until one of the two has used up half of the room.
         watch_heap(&ledger.main_heap, (alarm->above - level) / 2);
         watch_heap(&ledger.ignored_heap, (alarm->above - level) / 2);
      } else {
         watch_heap(&ledger.main_heap, alarm->above - level);
      }
   }
   if (some_is_due && grown)
      end_time_slice();
}

void alarm_set(Alarm* alarm, ULong above)
{
   Bool is_listed = False;
   vector_for_each (item, &alarms)
      is_listed |= *item == alarm;
   if (!is_listed)
      vector_push(&alarms, alarm);
   alarm->above = above;
   watch_heaps(NULL);
}

Bool alarms_are_due(void)
{
   return some_is_due;
}

void alarms_ring(ThreadId tid)
{
   some_is_due = False;
   for (SizeT i = 0; i < alarms.count; i++) {
      Alarm* alarm = alarms.items[i];
      if (alarm_level(alarm) > alarm->above) {
         alarm->above = ALARM_OFF;
         alarm->ring(tid);
      }
   }
   watch_heaps(NULL);
}
