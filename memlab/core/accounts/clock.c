// SPDX-License-Identifier: GPL-2.0-or-later
// The time of the event being handled.

#include "core/accounts/clock.h"

#include "pub_tool_libcproc.h"

Clock clock_now;

void clock_refresh_ms(void)
{
   // Valgrind's timer wraps after 49 days, which a server can outlast.
   clock_now.ms += (UInt)(VG_(read_millisecond_timer)() - (UInt)clock_now.ms);
   clock_now.ms_is_stale = False;
}
