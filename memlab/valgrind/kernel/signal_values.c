// SPDX-License-Identifier: GPL-2.0-or-later
// Follows timer_create, timer_delete and sigqueue.

#include "kernel/signal_values.h"

#include "core/support/word_map.h"
#include "kernel/descriptors.h"

#include "pub_tool_libcproc.h"
#include "pub_tool_vkiscnums.h"

enum { FIRST_REAL_TIME_SIGNAL = 32, MAX_QUEUED = 4096 };

typedef struct {
   Int signal;
   UWord value;
} Queued;

static WordMap timers;        // values by id plus 1
static VECTOR(Queued) queued; // oldest first

static void remove_queued(SizeT index)
{
   VG_(memmove)(&queued.items[index], &queued.items[index + 1], (--queued.count - index) * sizeof(Queued));
}

static SizeT find_queued(Int signal)
{
   SizeT index = 0;
   while (index < queued.count && queued.items[index].signal != signal)
      index++;
   return index;
}

// A signal that was read from a signalfd is not seen to go, so the list has a limit.
static void queue(Int signal, Addr information)
{
   vki_siginfo_t info;
   Bool is_dropped = signal < FIRST_REAL_TIME_SIGNAL && find_queued(signal) < queued.count &&
      system_signal_is_pending(signal);
   if (signal <= 0 || is_dropped || !system_copy_if_readable(information, &info, sizeof info))
      return;
   if (queued.count == MAX_QUEUED)
      remove_queued(0);
   vector_push(&queued, (Queued){signal, (UWord)info._sifields._rt._sigval.sival_ptr});
}

void signal_values_note_delivery(Int signal)
{
   if (find_queued(signal) < queued.count)
      remove_queued(find_queued(signal));
   descriptors_forget_notices(signal);
}

void signal_values_after_syscall(UInt number, const UWord* arguments, UWord result)
{
   UWord value;
   UInt id;
   switch (number) {
   case __NR_timer_create:
      if (system_copy_if_readable(arguments[1], &value, sizeof value) &&
         system_copy_if_readable(arguments[2], &id, sizeof id))
         *word_map_slot(&timers, id + 1) = value;
      break;
   case __NR_timer_delete:
      word_map_remove(&timers, (UInt)arguments[0] + 1);
      break;
   case __NR_rt_sigqueueinfo:
      if ((Int)arguments[0] == VG_(getpid)())
         queue((Int)arguments[1], arguments[2]);
      break;
#if VG_WORDSIZE == 4
   case __NR_rt_sigtimedwait_time64:
#endif
   case __NR_rt_sigtimedwait:
      signal_values_note_delivery((Int)result);
      break;
   default:
      break;
   }
}

void signal_values_forget_all(void)
{
   word_map_free(&timers);
   vector_free(&queued);
}

void signal_values_for_each_held(HeldVisitor visit)
{
   for (SizeT i = 0; i < timers.capacity; i++)
      if (timers.entries[i].key)
         visit(&(Keeper){HEURISTIC_KERNEL, "values of timers"}, timers.entries[i].value);
   vector_for_each (signal, &queued)
      if (system_signal_is_pending(signal->signal))
         visit(&(Keeper){HEURISTIC_KERNEL, "values of queued signals"}, signal->value);
}
