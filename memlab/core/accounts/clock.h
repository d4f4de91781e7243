// SPDX-License-Identifier: GPL-2.0-or-later
// The time of the event being handled. Capture keeps it current; everything else only reads it.

#pragma once

#include "platform/host.h"

typedef struct {
   ULong instructions;
   ULong ms;
   Bool ms_is_stale; // reading it is a system call, so that happens at most once in a time slice
} Clock;

extern Clock clock_now;

void clock_refresh_ms(void);

ALWAYS_INLINE ULong clock_ms(void)
{
   if (UNLIKELY(clock_now.ms_is_stale))
      clock_refresh_ms();
   return clock_now.ms;
}
