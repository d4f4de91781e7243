// SPDX-License-Identifier: GPL-2.0-or-later
// Ends periods when they are due.
//
// Bytes are stale only if the whole period of their last use lies before the window. So an error can only
// make stale bytes look used, and never the reverse.

#include "use/periods.h"

#include "use/marks.h"

enum {
   PERIODS_PER_WINDOW = 12,
   RUN_PER_AGEING = 20, // the program runs for at least so many times as long as the last ageing took
};

static ULong stale_after;
static UInt n_ended;                // up to MAX_AGE
static ULong last_use[MAX_AGE + 1]; // by age: nothing of that age was touched after this time
static ULong due_ms, affordable_ms; // of the next ageing
static Bool is_waiting;
static ULong waiting_since;

void periods_start(ULong stale_after_ms)
{
   stale_after = stale_after_ms;
}

static void end_period(ULong last_use_ms)
{
   ULong started = clock_ms();
   marks_age();
   VG_(memmove)(&last_use[2], &last_use[1], (MAX_AGE - 1) * sizeof *last_use);
   last_use[1] = last_use_ms;
   n_ended += n_ended < MAX_AGE;
   clock_refresh_ms();
   due_ms = clock_ms() + (stale_after - 1) / PERIODS_PER_WINDOW + 1;
   affordable_ms = clock_ms() + (clock_ms() - started) * RUN_PER_AGEING;
}

// A program that has waited for a while did not touch anything meanwhile.
static ULong latest_use(void)
{
   return is_waiting ? waiting_since : clock_ms();
}

void periods_note_activity(void)
{
   if (!stale_after)
      return;
   clock_refresh_ms();
   if (clock_ms() >= MAX_OF(due_ms, affordable_ms))
      end_period(latest_use());
   is_waiting = False;
}

void periods_note_waiting(void)
{
   if (!stale_after)
      return;
   clock_refresh_ms();
   is_waiting = True;
   waiting_since = clock_ms();
}

void periods_note_checkpoint(void)
{
   if (!stale_after)
      end_period(clock_ms());
}

Window periods_window(UInt* stale_age)
{
   *stale_age = NEVER_STALE;
   if (!stale_after) {
      if (n_ended == 0)
         return (Window){WINDOW_NONE};
      *stale_age = 1;
      return (Window){WINDOW_SINCE_CHECKPOINT, clock_ms() - last_use[1]};
   }
   // The clock still shows when the program was halted, so a long leak search makes nothing stale.
   if (clock_ms() >= due_ms && clock_ms() - latest_use() >= stale_after)
      end_period(latest_use());
   for (UInt age = n_ended; age > 0 && clock_ms() - last_use[age] >= stale_after; age--)
      *stale_age = age;
   return (Window){WINDOW_OF_TIME, stale_after};
}
