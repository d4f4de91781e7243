// SPDX-License-Identifier: GPL-2.0-or-later
// A tracer may look at the queues of signals, and takes nothing out.

#include "inspector/tracing/queued_signals.h"

#include <signal.h>
#include <sys/ptrace.h>

enum { SIGNALS_AT_ONCE = 256 };

static void add_value(HeldPointers* held, const siginfo_t* signal)
{
   if (signal->si_code < 0 && signal->si_code != SI_TKILL)
      vector_push(held, (HeldPointer){"values of queued signals", (UWord)signal->si_value.sival_ptr});
}

static Bool read_queue(HeldPointers* held, Int tid, UInt flags)
{
   static siginfo_t signals[SIGNALS_AT_ONCE];
   struct __ptrace_peeksiginfo_args window = {0, flags, SIGNALS_AT_ONCE};
   long count;
   for (; (count = ptrace(PTRACE_PEEKSIGINFO, tid, &window, signals)) > 0; window.off += count)
      for (long i = 0; i < count; i++)
         add_value(held, &signals[i]);
   return count == 0;
}

void queued_signals_read(const Pause* pause, HeldPointers* held)
{
   Bool has_all = True;
   Bool has_shared = False;
   vector_for_each (tracee, &pause->tracees) {
      if (tracee->state == TRACEE_ENDED)
         continue;
      // This one has left the queue, and is not yet on the thread's stack.
      siginfo_t taken;
      if (tracee->state == TRACEE_SIGNALLED && ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &taken) == 0)
         add_value(held, &taken);
      has_all &= read_queue(held, tracee->tid, 0);
      has_shared = has_shared || read_queue(held, tracee->tid, PTRACE_PEEKSIGINFO_SHARED);
   }
   for (SizeT i = held->count; has_all && has_shared && i-- > 0;)
      if (text_equals(held->items[i].what, UNREAD_SIGNALS))
         held->items[i] = held->items[--held->count];
}
