// SPDX-License-Identifier: GPL-2.0-or-later
// A timer on the CPU time of each thread.

#include "native/profiling/timers.h"

#include <fcntl.h>
#include <time.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "core/support/word_map.h"
#include "native/halting/noted_calls.h"
#include "native/halting/signal.h"
#include "native/halting/tasks.h"
#include "native/halting/timeouts.h"
#include "native/threads/threads.h"

enum { MAX_EARLY_THREADS = 1 << 12 };

UInt n_threads_without_timer;

static struct {
   Int generation; // a timer's signal brings this, so a later recording can tell the timers of an earlier one
   Bool is_on;
   ULong period_ns, tick_ns;
   void (*on_missed)(UInt n_samples);
   // Threads that were there at the start could not be told their timers.
   UInt n_early;
   struct {
      Int tid, id;
   } early[MAX_EARLY_THREADS];
} timers;

static __thread struct {
   Int generation, id;
   UInt n_samples;
   ULong started_ns; // on the thread's clock; 0 for an early timer
} own_timer;

static TimeoutValue time_of(ULong ns)
{
   return (TimeoutValue){{(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)}};
}

// The kernel looks at these timers only when its clock ticks. The first sample comes at a random one of the
// thread's first ticks. So a thread that lives for less than a period still gets its share, on average.
static ULong first_delay_ns(Int tid)
{
   ULong chance = hash_word(hash_step(monotonic_ns(), tid)) % timers.period_ns;
   return chance / timers.tick_ns * timers.tick_ns + 1;
}

// Gives the timer's id, or a negative number.
static Int start_timer(Int tid)
{
   enum { ALL_TIME_OF_THREAD = 6 }; // the low bits of a clock's number
   struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OUR_SIGNAL};
   event.sigev_value.sival_int = timers.generation;
   event._sigev_un._tid = tid;
   Int id = -1;
   if (SYSTEM_CALL(timer_create, (Int)(~(UInt)tid << 3 | ALL_TIME_OF_THREAD), &event, &id) < 0) {
      __atomic_fetch_add(&n_threads_without_timer, 1, __ATOMIC_RELAXED);
      return -1;
   }
   TimeoutValue period = time_of(timers.period_ns);
   TimeoutValue delay = time_of(first_delay_ns(tid));
   SYSTEM_CALL(
      timer_settime, id, 0, ((long[]){period.narrow[0], period.narrow[1], delay.narrow[0], delay.narrow[1]}));
   return id;
}

static Int take_early_timer(Int tid)
{
   for (UInt i = 0; i < timers.n_early; i++) {
      if (timers.early[i].tid == tid) {
         timers.early[i].tid = 0;
         return timers.early[i].id;
      }
   }
   return -1;
}

static ULong own_cpu_time_ns(void)
{
   TimeoutValue used = {{0}};
   SYSTEM_CALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
   return used.narrow[0] * NS_PER_SECOND + used.narrow[1];
}

// On a busy machine a thread may run between the ticks for long. The next signal makes up for that, but a
// thread that ends gets none.
static void add_last_samples(void)
{
   ULong n_due = own_timer.started_ns ? (own_cpu_time_ns() - own_timer.started_ns) / timers.period_ns : 0;
   if (n_due > own_timer.n_samples)
      timers.on_missed(n_due - own_timer.n_samples);
}

static void on_thread(Bool has_ended)
{
   if (!__atomic_load_n(&timers.is_on, __ATOMIC_ACQUIRE))
      return;
   Int tid = (Int)SYSTEM_CALL(gettid);
   if (own_timer.generation != timers.generation) {
      own_timer.generation = timers.generation;
      own_timer.id = take_early_timer(tid);
      own_timer.started_ns = 0;
   }
   if (has_ended && own_timer.id >= 0) {
      SYSTEM_CALL(timer_delete, own_timer.id);
      own_timer.id = -1;
      add_last_samples();
   } else if (!has_ended && own_timer.id < 0) {
      own_timer.n_samples = 0;
      own_timer.started_ns = own_cpu_time_ns();
      own_timer.id = start_timer(tid);
   }
}

static Bool start_early_timer(Task task, void* unused)
{
   timers.early[timers.n_early].tid = task.tid;
   timers.early[timers.n_early].id = start_timer(task.tid);
   return ++timers.n_early < MAX_EARLY_THREADS;
}

static void begin(void)
{
   timers.generation++;
   timers.n_early = n_threads_without_timer = 0;
}

ULong timers_start(UInt rate, void (*on_missed)(UInt n_samples))
{
   timers.on_missed = on_missed;
   TimeoutValue tick = {{0}};
   SYSTEM_CALL(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
   timers.tick_ns = MAX_OF(tick.narrow[1], 1);
   timers.period_ns = MAX_OF(NS_PER_SECOND / rate, timers.tick_ns);
   begin();
   threads_listener = on_thread;
   Int folder = (Int)descriptor_open(AT_FDCWD, "/proc/self", O_RDONLY | O_DIRECTORY);
   if (folder >= 0) {
      tasks_visit(folder, start_early_timer, NULL);
      descriptor_close(&folder);
   }
   __atomic_store_n(&timers.is_on, True, __ATOMIC_RELEASE);
   on_thread(False);
   return timers.period_ns;
}

void timers_in_forked_child(void)
{
   begin();
   on_thread(False);
}

void timers_stop(void)
{
   __atomic_store_n(&timers.is_on, False, __ATOMIC_RELEASE);
   timers.generation++;
}

UInt timers_count_signal(const siginfo_t* info)
{
   if (info->si_value.sival_int != timers.generation) {
      SYSTEM_CALL(timer_delete, info->si_timerid);
      return 0;
   }
   own_timer.n_samples += 1 + info->si_overrun;
   return 1 + info->si_overrun;
}
