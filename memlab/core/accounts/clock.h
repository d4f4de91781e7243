// SPDX-License-Identifier: GPL-2.0-or-later
// The time of the event being handled. The host keeps it current, and the core only reads it.

#pragma once

#include "core/base.h"

typedef enum { TIME_INSTRUCTIONS, TIME_MS, TIME_BYTES, N_TIME_UNITS } TimeUnit;

typedef struct Clock {
   ULong instructions;
   ULong ms;
   // Reading the time may take a system call. So the host only sets this flag when time has passed, and
   // `refresh` runs once somebody wants to know.
   Bool ms_is_stale;
   void (*refresh)(struct Clock* clock);
} Clock;

ALWAYS_INLINE ULong clock_read_ms(Clock* clock)
{
   if (UNLIKELY(clock->ms_is_stale))
      clock->refresh(clock);
   return clock->ms;
}
