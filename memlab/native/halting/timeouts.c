// SPDX-License-Identifier: GPL-2.0-or-later
// The relative timeouts of system calls that must be made again after a signal.

#include "native/halting/timeouts.h"

#include <time.h>

#include "common/system/calls.h"
#include "native/halting/call_numbers.h"
#include "native/halting/noted_calls.h"

enum { NS_PER_MS = 1000000, NS_PER_US = 1000, LONGEST_SECONDS = 1 << 30 };

Timeout timeout_of(long number)
{
   switch (number) {
   case __NR_epoll_wait:
   case __NR_epoll_pwait:
      return (Timeout){TIMEOUT_MS, 3, True};
   case __NR_epoll_pwait2:
   case __NR_semtimedop_time64:
      return (Timeout){TIMEOUT_TIMESPEC_64, 3, True};
   case __NR_semtimedop:
      return (Timeout){TIMEOUT_TIMESPEC, 3, True};
   case __NR_rt_sigtimedwait:
      return (Timeout){TIMEOUT_TIMESPEC, 2, True};
   case __NR_rt_sigtimedwait_time64:
      return (Timeout){TIMEOUT_TIMESPEC_64, 2, True};
   case __NR_io_getevents:
   case __NR_io_pgetevents:
      return (Timeout){TIMEOUT_TIMESPEC, 4, True};
   case __NR_ppoll:
      return (Timeout){TIMEOUT_TIMESPEC, 2};
   case __NR_ppoll_time64:
      return (Timeout){TIMEOUT_TIMESPEC_64, 2};
   case __NR_pselect6:
      return (Timeout){TIMEOUT_TIMESPEC, 4};
   case __NR_pselect6_time64:
      return (Timeout){TIMEOUT_TIMESPEC_64, 4};
   case __NR_select:
      return (Timeout){TIMEOUT_TIMEVAL, 4};
   default:
      return (Timeout){TIMEOUT_NONE};
   }
}

static UInt ns_per_fraction(TimeoutForm form)
{
   return form == TIMEOUT_TIMEVAL ? NS_PER_US : 1;
}

// The kernel has just read the argument, so we can.
ULong timeout_deadline(TimeoutForm form, long argument, ULong start_ns)
{
   if (form == TIMEOUT_MS)
      return (Int)argument < 0 ? NO_DEADLINE : start_ns + (ULong)(Int)argument * NS_PER_MS;
   const TimeoutValue* value = (const TimeoutValue*)argument;
   if (form == TIMEOUT_NONE || !value)
      return NO_DEADLINE;
   ULong seconds = form == TIMEOUT_TIMESPEC_64 ? value->wide[0] : value->narrow[0];
   ULong fraction = form == TIMEOUT_TIMESPEC_64 ? (long)value->wide[1] : value->narrow[1];
   return seconds > LONGEST_SECONDS ? NO_DEADLINE
                                    : start_ns + seconds * NS_PER_SECOND + fraction * ns_per_fraction(form);
}

long timeout_argument(TimeoutForm form, ULong deadline, TimeoutValue* value)
{
   ULong now = monotonic_ns();
   ULong left = deadline - MIN_OF(deadline, now);
   if (form == TIMEOUT_MS)
      return (long)((left + NS_PER_MS - 1) / NS_PER_MS);
   left += ns_per_fraction(form) - 1;
   long seconds = (long)(left / NS_PER_SECOND);
   long fraction = (long)(left % NS_PER_SECOND / ns_per_fraction(form));
   *value = form == TIMEOUT_TIMESPEC_64 ? (TimeoutValue){.wide = {seconds, fraction}}
                                        : (TimeoutValue){.narrow = {seconds, fraction}};
   return (long)value;
}

// The kernel allows a timeout in read-only memory. Reading the clock into it tests for that.
void timeout_write_back(TimeoutForm form, long argument, const TimeoutValue* value)
{
   if (SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, argument) == 0)
      memcpy((void*)argument, value, form == TIMEOUT_TIMESPEC_64 ? sizeof value->wide : sizeof value->narrow);
}
