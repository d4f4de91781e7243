// SPDX-License-Identifier: GPL-2.0-or-later
// Notes that hooks make around a call that may sleep.

#include "native/halting/noted_calls.h"

#include <time.h>

#include "common/system/calls.h"
#include "native/halting/timeouts.h"

__thread const CallNote* call_note;

// libc answers without entering the kernel, and this clock cannot fail.
ULong monotonic_ns(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

long halting_system_call(long number, long a, long b, long c, long d, long e, long f)
{
   CallNote note = {number, {a, b}};
   if (timeout_of(number).is_forgotten)
      note.start_ns = monotonic_ns();
   call_note_begin(&note);
   long result = system_call(number, a, b, c, d, e, f);
   call_note_end(&note);
   return result;
}
