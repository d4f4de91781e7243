// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when a checkpoint is due.

#include "checkpoints/triggers.h"

#include "capture/process.h"
#include "checkpoints/alarms.h"
#include "checkpoints/start_up.h"
#include "heap/accounts.h"
#include "observation/malloc_calls.h"
#include "platform/idle_thread.h"

#include "pub_tool_options.h"

enum { MAX_WAITS = 10000 };

static void on_growth(ThreadId tid);
static void on_limit(ThreadId tid);

static Alarm growth_alarm = {on_growth, .counts_ignored = True};
static Alarm limit_alarm = {on_limit, .counts_ignored = True};
static ULong bytes_at_last;
static ULong interval_started_ms;
static Bool interval_has_started;
static UInt n_waits;

static void set_alarms(void)
{
   // The limit first: its checkpoint is the only one needed if both are passed at once.
   alarm_set(&limit_alarm, checkpoint_settings.limit ? checkpoint_settings.limit : ALARM_OFF);
   alarm_set(&growth_alarm, checkpoint_growth_mark(bytes_at_last));
}

Checkpoint triggers_fire(ThreadId tid, const HChar* trigger, const HChar* label)
{
   Checkpoint taken = checkpoint_take(tid, trigger, label);
   // After a failure too, or each allocation would try again.
   bytes_at_last = alarm_level(&growth_alarm);
   set_alarms();
   return taken;
}

UInt triggers_fire_and_log(ThreadId tid, const HChar* trigger, const HChar* label)
{
   Checkpoint taken = triggers_fire(tid, trigger, label);
   if (!taken.path)
      return 0;
   if (VG_(clo_verbosity) > 0)
      announce_checkpoint(&taken, trigger);
   VG_(free)(taken.path);
   return taken.number;
}

static void on_growth(ThreadId tid)
{
   triggers_fire_and_log(tid, "growth", NULL);
}

static void on_limit(ThreadId tid)
{
   checkpoint_end_at_limit(alarm_level(&limit_alarm), checkpoint_settings.limit);
}

ULong triggers_due_ms(void)
{
   // The first checkpoint is kept as the baseline, so it should not be of an empty heap.
   if (UNLIKELY(!interval_has_started) && start_up_is_over()) {
      interval_has_started = True;
      interval_started_ms = clock_ms();
   }
   return checkpoint_settings.interval_ms && interval_has_started
      ? interval_started_ms + checkpoint_settings.interval_ms
      : NEVER_MS;
}

static Bool time_is_up(void)
{
   ULong due_ms = triggers_due_ms();
   return due_ms != NEVER_MS && clock_ms() >= due_ms;
}

// A signal handler can keep a thread inside realloc for good, so the wait has an end.
Bool triggers_must_wait(void)
{
   n_waits = n_waits < MAX_WAITS && malloc_calls_any_is_resizing() ? n_waits + 1 : 0;
   return n_waits > 0;
}

void triggers_poll(ThreadId tid)
{
   if (UNLIKELY(checkpoint_settings.has_changed)) {
      checkpoint_settings.has_changed = False;
      set_alarms();
   }
   if (LIKELY(!alarms_are_due() && !time_is_up()) || process_is_exiting() || triggers_must_wait())
      return;
   alarms_ring(tid);
   if (time_is_up()) {
      triggers_fire_and_log(tid, "time", NULL);
      // From the end of the pause, so that the program gets its turn however long that was.
      interval_started_ms = clock_ms();
   }
}

void triggers_restart(void)
{
   clock_refresh_ms();
   interval_started_ms = clock_ms();
   bytes_at_last = alarm_level(&growth_alarm);
   set_alarms();
}
