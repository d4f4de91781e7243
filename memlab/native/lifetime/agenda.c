// SPDX-License-Identifier: GPL-2.0-or-later
// The work of a recording.

#include "native/lifetime/agenda.h"

#include <signal.h>

#include "common/checkpoints/settings.h"
#include "common/checkpoints/unfinished.h"
#include "common/options/options.h"
#include "common/system/calls.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/callers.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/endings.h"
#include "native/lifetime/event_file.h"
#include "native/lifetime/links.h"
#include "native/lifetime/live_file.h"
#include "native/lifetime/tasks.h"
#include "native/recording/recording.h"
#include "native/recording/scopes.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/live_notes.h"
#include "native/snapshots/snapshot.h"
#include "native/snapshots/waiting.h"
#include "native/threads/threads.h"

// How often the companion looks at the memory that a snapshot takes, and a waiting thread at the companion.
enum { WATCH_MS = 10, PATIENCE_MS = 100, LONGEST_WAIT_FOR_SNAPSHOT_MS = 1000 };

static struct {
   Job* errand; // a thread waits for this
   Int is_errand_done;
   Int growth_is_due;

   Job* running;
   Job own;
   Request request; // whose answer `own` is, if it has a caller
   Bool has_caller;
   ULong started_ms;

   ULong interval_started_ms, rests_until_ms;
   Bool has_ended;
} agenda;

static void set_alarm(ULong growth_mark)
{
   recording_set_alarm(ALARM_OF_ALL,
      MIN_OF(growth_mark, checkpoint_settings.limit ? checkpoint_settings.limit : NEVER), endings_on_alarm);
}

static void count_growth_from_now(void)
{
   set_alarm(checkpoint_growth_mark(recording_alarm_level(ALARM_OF_ALL)));
}

void agenda_start(void)
{
   memset(&agenda, 0, sizeof agenda);
   agenda.interval_started_ms = monotonic_ms();
   unfinished_restart(monotonic_ms());
   set_alarm(checkpoint_growth_mark(process.forked_from[0] ? recording_alarm_level(ALARM_OF_ALL) : 0));
}

Bool agenda_is_busy(void)
{
   return __atomic_load_n(&agenda.running, __ATOMIC_ACQUIRE) != NULL;
}

static void conclude(Job* job)
{
   if (job->kind == JOB_CHECKPOINT && job->taken.path && options_allow_remarks() && !agenda.has_caller)
      announce_checkpoint(&job->taken, job->ending.trigger);
   // From the end, so that the machine gets a rest however long the analysis took.
   if (job->kind == JOB_CHECKPOINT && text_equals(job->ending.trigger, "time"))
      agenda.interval_started_ms = monotonic_ms();
   if (job->kind == JOB_REFRESH)
      unfinished_note(
         REFRESH_SEARCHED, job->taken.path != NULL, monotonic_ms() - agenda.started_ms, monotonic_ms());
   if (job->kind == JOB_LAST && job->taken.path)
      live_file_remove();
   if (job->taken.path)
      live_notes_set_time(recording_notes(), job->findings.ms);
   if (agenda.has_caller)
      callers_answer(
         &agenda.request, job->findings.is_complete || job->kind == JOB_CHECKPOINT ? &job->taken : NULL);
   agenda.has_caller = False;
   if (job == &agenda.own)
      host_free(job->taken.path);
}

// Gives whether the job is to be done.
static Bool prepare(Job* job)
{
   agenda.started_ms = monotonic_ms();
   if (job->kind == JOB_SCOPE && !scope_is_open(job->scope)) {
      host_log("Warning: MEMLAB_LEAK_SCOPE_END was given %lu, which is not an open scope\n", job->scope);
      return False;
   }
   if (job->kind != JOB_LAST)
      return True;
   if (identity.is_attached) {
      Int fd = callers_take_last_file();
      job->kind = JOB_ASIDE;
      job->files[FOR_PROFILE] = fd >= 0 ? out_adopt(fd, "the caller's file") : NULL;
      return fd >= 0;
   }
   agenda.has_ended = job->ending.kind != ENDING_EXEC;
   if (job->ending.kind == ENDING_HEAP_LIMIT)
      announce_heap_limit(recording_alarm_level(ALARM_OF_ALL), job->ending.limit);
   else if (job->ending.kind == ENDING_EXEC)
      announce_exec(job->is_followed);
   else if (job->ending.kind == ENDING_SIGNAL && options_allow_remarks())
      host_log("\nProcess terminating with default action of signal %d\n\n", job->ending.number);
   else if (options_allow_remarks())
      host_log("\n");
   event_file_end(job->ending);
   return True;
}

static Job* own_job(JobKind kind, Ending ending)
{
   agenda.own = (Job){kind, ending, .searches = True};
   return &agenda.own;
}

static Job* callers_job(void)
{
   agenda.has_caller = True;
   if (agenda.request.kind == REQUEST_CHECKPOINT)
      return own_job(
         JOB_CHECKPOINT, (Ending){ENDING_CHECKPOINT, 0, "monitor", remote_label(&agenda.request)});
   Job* job = own_job(JOB_ASIDE, (Ending){ENDING_CHECKPOINT, 0, "monitor"});
   job->files[FOR_PROFILE] = out_adopt(agenda.request.attached, "the caller's file");
   agenda.request.attached = NO_DESCRIPTOR;
   return job;
}

// The live file has what a refresh without a search would have.
static Job* refresh_job(void)
{
   companion_unpack_links();
   HChar status[4096];
   descriptor_read_text(identity.proc, "self/status", status, sizeof status);
   RecordedTotals totals = recording_totals();
   Workload load = {.n_blocks = totals.live.blocks,
      .resident_kib = proc_number_field(status, "RssAnon:"),
      .activity = totals.allocated.blocks + totals.live.bytes,
      .wants_verdicts = job_verdicts_are_wanted(),
      .may_search = job_verdicts_are_wanted()};
   Refresh refresh = unfinished_choose(&load, monotonic_ms());
   if (refresh == REFRESH_SEARCHED || (refresh == REFRESH_QUICK && !load.wants_verdicts))
      return own_job(JOB_REFRESH, (Ending){ENDING_UNFINISHED});
   unfinished_note(REFRESH_NONE, False, 0, monotonic_ms());
   return NULL;
}

static ULong checkpoint_due_ms(void)
{
   return checkpoint_settings.interval_ms ? agenda.interval_started_ms + checkpoint_settings.interval_ms
                                          : NEVER;
}

static ULong timers_due_ms(void)
{
   return MAX_OF(MIN_OF(checkpoint_due_ms(), unfinished_due_ms()), agenda.rests_until_ms);
}

static Job* next_job(Bool is_leaving)
{
   Job* errand = __atomic_exchange_n(&agenda.errand, NULL, __ATOMIC_ACQUIRE);
   if (errand || is_leaving || agenda.has_ended)
      return errand;
   if (__atomic_load_n(&agenda.growth_is_due, __ATOMIC_ACQUIRE))
      return own_job(JOB_CHECKPOINT, (Ending){ENDING_CHECKPOINT, 0, "growth"});
   if (callers_next(&agenda.request))
      return callers_job();
   if (monotonic_ms() < timers_due_ms())
      return NULL;
   // A program that is stopped has nothing new, and could not be halted.
   if (companion_finds_program_stopped()) {
      agenda.rests_until_ms = monotonic_ms() + PATIENCE_MS;
      return NULL;
   }
   if (monotonic_ms() >= checkpoint_due_ms())
      return own_job(JOB_CHECKPOINT, (Ending){ENDING_CHECKPOINT, 0, "time"});
   return refresh_job();
}

static void begin(Job* job)
{
   if (companion_sees_program() && prepare(job))
      snapshot_begin(job);
   __atomic_store_n(&agenda.running, job, __ATOMIC_RELEASE);
   // After a failure too, or each allocation would try again.
   if (job->kind == JOB_CHECKPOINT) {
      announce(&agenda.growth_is_due, False);
      count_growth_from_now();
   }
}

static void poll_running_job(Bool is_leaving)
{
   Job* job = agenda.running;
   Job* errand = __atomic_load_n(&agenda.errand, __ATOMIC_ACQUIRE);
   Bool can_be_missed = job == &agenda.own && job->kind != JOB_CHECKPOINT;
   if (can_be_missed && (is_leaving || (errand && (errand->kind == JOB_LAST || job->kind == JOB_REFRESH))))
      snapshot_cancel();
   if (!snapshot_is_done(job))
      return;
   conclude(job);
   __atomic_store_n(&agenda.running, NULL, __ATOMIC_RELEASE);
   if (job != &agenda.own)
      announce(&agenda.is_errand_done, True);
   companion_ring();
}

ULong agenda_work(Bool is_leaving)
{
   bookkeeping_begin();
   callers_poll(is_leaving || agenda.has_ended);
   ULong due_ms = NEVER;
   if (!agenda.has_ended)
      due_ms = MIN_OF(is_leaving || agenda.running ? NEVER : live_file_poll(), event_file_poll());
   Job* job = agenda.running ? NULL : next_job(is_leaving);
   if (job)
      begin(job);
   if (agenda.running)
      poll_running_job(is_leaving);
   bookkeeping_end();
   if (agenda.running)
      return monotonic_ms() + WATCH_MS;
   return agenda.has_ended ? NEVER : MIN_OF(due_ms, timers_due_ms());
}

void agenda_note_sudden_end(void)
{
   companion_unpack_links();
   Int last_file = callers_take_last_file();
   if (last_file >= 0) {
      Job job = {
         JOB_ASIDE, {ENDING_UNFINISHED}, .files[FOR_PROFILE] = out_adopt(last_file, "the caller's file")};
      snapshot_do_quickly(&job);
   }
   if (!agenda.has_ended)
      event_file_drain();
   if (!agenda.has_ended && live_file_path() && options_allow_remarks())
      host_log("The program has ended with no time for a report. 'memlab report' reads what it left: %s\n",
         live_file_path());
}

static Job* job_done_alone;

// The analyser is then a child of the program, which must not hear of its end.
static void do_alone(void)
{
   ULong pending = 0;
   SYSTEM_CALL(rt_sigpending, &pending, sizeof pending);
   bookkeeping_begin();
   companion_do_without();
   agenda.has_caller = False;
   Job* job = job_done_alone;
   if (prepare(job))
      snapshot_do_in_place(job);
   conclude(job);
   if (job->kind == JOB_CHECKPOINT)
      count_growth_from_now();
   links_note_parked();
   bookkeeping_end();
   if (!(pending >> (SIGCHLD - 1) & 1))
      kernel_drop_pending_signal(SIGCHLD);
}

void agenda_have_done(Job* job)
{
   job->is_inside_realloc = thread_is_in_hook() && this_thread.is_resizing;
   Job fresh = *job;
   agenda.is_errand_done = False;
   if (companion_is_running()) {
      __atomic_store_n(&agenda.errand, job, __ATOMIC_RELEASE);
      companion_ring();
   }
   while (companion_is_running() && !__atomic_load_n(&agenda.is_errand_done, __ATOMIC_ACQUIRE))
      wait_on(&agenda.is_errand_done, False, PATIENCE_MS);
   if (__atomic_load_n(&agenda.is_errand_done, __ATOMIC_ACQUIRE))
      return;
   agenda.errand = NULL;
   *job = fresh;
   job_done_alone = job;
   if (identity.is_attached || task_call_on_own_stack(do_alone))
      return;
   snapshot_release_threads();
   snapshot_forget();
   bookkeeping_end();
}

void agenda_note_growth(void)
{
   set_alarm(NEVER);
   __atomic_store_n(&agenda.growth_is_due, True, __ATOMIC_RELEASE);
   companion_ring();
   ULong started_ms = monotonic_ms();
   while (__atomic_load_n(&agenda.growth_is_due, __ATOMIC_ACQUIRE) && !agenda_is_busy() &&
      !callers_keep_us_busy() && monotonic_ms() - started_ms < LONGEST_WAIT_FOR_SNAPSHOT_MS)
      wait_on(&agenda.growth_is_due, True, WATCH_MS);
}
