// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out a job.

#include "native/snapshots/snapshot.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"
#include "image/sources/own_process.h"
#include "image/sources/proc_files.h"
#include "native/halting/halting.h"
#include "native/halting/tasks.h"
#include "native/snapshots/examining.h"
#include "native/snapshots/headroom.h"
#include "native/snapshots/guarded_files.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/unforked.h"
#include "native/snapshots/waiting.h"
#include "native/threads/threads.h"

#ifdef __NR_mmap2
#undef __NR_mmap
#define __NR_mmap __NR_mmap2 // NOLINT(bugprone-reserved-identifier)
#endif

// About what an examination takes.
enum { FIXED_BYTES = 4 << 20, BYTES_PER_BLOCK = 64 };

static const HChar short_of_memory[] = "the process is close to the limit of its memory";

static const HChar is_dying[] = "the program has been killed";

static struct {
   Halt halt;
   Bool is_halted;
   Held held;
   const HChar* doubt; // why the snapshot may lack pointers, or NULL
   Int pid;            // of the snapshot, or 0
   Findings* findings; // shared with it
   const HChar* why_ended;
   Bool is_cancelled;
} current;

// A thread that has been killed looks like one that has left, but may have been anywhere, even in a hook.
static Bool program_is_dying(const Halt* halt)
{
   HChar* status = proc_read(halt->process, "status", NULL);
   const HChar* pending = status ? proc_field(status, "ShdPnd:") : NULL;
   Bool is_killed = pending && proc_number(&pending, 16) >> (SIGKILL - 1) & 1;
   Bool is_traced = status && proc_number_field(status, "TracerPid:") != 0;
   host_free(status);
   // The last field is the exit status, which is set as soon as the process begins to end. Tracing uses it
   // too.
   HChar numbers[1024];
   Bool is_ending = !is_traced && descriptor_read_text(halt->process, "stat", numbers, sizeof numbers) &&
      strrchr(numbers, ' ')[1] != '0';
   return is_killed || is_ending || halt->threads.count == 0;
}

const HChar* snapshot_halt_threads(void)
{
   current.halt = (Halt){process.pid, identity_open_folder(), .stranger = identity.thread_of_emulator};
   const HChar* obstacle = halt_threads(&current.halt);
   current.is_halted = !obstacle;
   if (!obstacle && program_is_dying(&current.halt)) {
      snapshot_release_threads();
      obstacle = is_dying;
   }
   descriptor_close(&current.halt.process);
   return obstacle;
}

void snapshot_release_threads(void)
{
   if (current.is_halted)
      resume_threads(&current.halt);
   current.is_halted = False;
}

static Bool note_if_unknown(Task task, void* unused)
{
   Bool is_known = task.tid == process.pid;
   for (const Thread* known = threads_first(); known; known = known->next)
      is_known |= known->tid == task.tid;
   if (!is_known)
      identity.thread_of_emulator = task.tid;
   return True;
}

void snapshot_note_emulator(void)
{
   Int folder = identity_open_folder();
   tasks_visit(folder, note_if_unknown, NULL);
   descriptor_close(&folder);
}

static void finish(Job* job)
{
   job_close_files(job);
   snapshot_release_threads();
}

static void free_counters(RecordingCopy* counters)
{
   if (counters)
      recording_copy_free(counters);
}

// This may take long, and the program must be able to fork meanwhile.
static void examine_counters(Job* job)
{
   RecordingCopy* counters = recording_copy();
   bookkeeping_end();
   examine(job, counters, NULL, (HeldPointers){0}, NULL, &job->findings);
   bookkeeping_begin();
   free_counters(counters);
}

static void do_without_verdicts(Job* job, const HChar* why)
{
   if (why == is_dying)
      return;
   if (job->kind != JOB_LAST)
      snapshot_release_threads();
   if (job->kind == JOB_SCOPE) {
      host_log("Warning: a leak scope was not checked: %s\n", why);
      return;
   }
   if (job->kind != JOB_REFRESH)
      host_log("Warning: this profile has no verdicts or holders: %s\n", why);
   job_empty_files(job);
   // An older unfinished profile with holders is worth more, since the live file has the newer counts.
   if (job->kind != JOB_REFRESH)
      examine_counters(job);
}

// Those that have never allocated come after the ones that the recorder knows.
static void number_threads(Image* image)
{
   UInt highest = 1;
   for (const Thread* known = threads_first(); known; known = known->next)
      highest = MAX_OF(highest, known->number + 1);
   vector_for_each (thread, &image->threads)
      if (!thread->number)
         thread->number = thread->tid == process.pid ? 1 : ++highest;
}

static Bool examine_memory(
   Job* job, const RecordingCopy* counters, const Unforked* unforked, Findings* findings)
{
   Image image = {0};
   if (!image_of_own_process(&image, identity.proc))
      return False;
   Bool is_forked = findings != &job->findings;
   if (is_forked)
      image_take_parents_resident_files(&image, identity.proc);
   unforked_use_copies(unforked, &image);
   image.threads.items = current.halt.threads.items;
   image.threads.count = current.halt.threads.count;
   number_threads(&image);
   examine(job, counters, &image, current.held.pointers, current.doubt, findings);
   image_of_own_process_free(&image);
   return True;
}

static void examine_in_place(Job* job)
{
   RecordingCopy* counters = recording_copy();
   Bool is_done = examine_memory(job, counters, &(Unforked){{0}}, &job->findings);
   free_counters(counters);
   if (!is_done)
      do_without_verdicts(job, "/proc is not mounted");
}

__attribute__((noreturn)) static void become_snapshot(
   Job* job, const RecordingCopy* counters, const Unforked* unforked)
{
   SYSTEM_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
   SYSTEM_CALL(prctl, PR_SET_NAME, "memlab-snapshot");
   runtime.on_failure = NULL;
   // The companion may be talking to an analyser of its own, for the event log.
   examiner_forget();
   snapshot_offer_to_oom_killer();
   examine_memory(job, counters, unforked, current.findings);
   for (;;)
      SYSTEM_CALL(exit_group, 0);
}

static Bool fork_snapshot(Job* job, Unforked* unforked)
{
   long shared =
      SYSTEM_CALL(mmap, 0, sizeof(Findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
   if (system_call_failed(shared))
      return False;
   current.findings = (Findings*)shared;
   Bool is_whole = unforked_include(unforked);
   runtime_claim(current.findings, sizeof(Findings));
   RecordingCopy* counters = recording_copy();
   // A leak scope is a test, so there an exact answer is worth a longer pause.
   Bool lacks_copy = unforked_lacks_copy(unforked);
   Bool stays_halted = job->kind == JOB_LAST || (job->kind == JOB_SCOPE && lacks_copy);
   if (lacks_copy && !stays_halted)
      current.doubt = "the program went on while its shared memory was searched, which is too big to copy";
   long pid = is_whole ? SYSTEM_CALL(clone, SIGCHLD) : -1;
   if (pid == 0)
      become_snapshot(job, counters, unforked);
   unforked_restore(unforked);
   if (pid > 0 && !stays_halted)
      snapshot_release_threads();
   free_counters(counters);
   current.pid = (Int)MAX_OF(pid, 0);
   if (pid < 0)
      host_unmap(current.findings, sizeof(Findings));
   return pid > 0;
}

static Long memory_needed(void)
{
   return FIXED_BYTES + (Long)recording_totals().live.blocks * BYTES_PER_BLOCK;
}

// A program that has ended waits for the report anyway. A snapshot then only helps in that it can be killed.
static Bool can_spare_fork(const Job* job)
{
   enum { AMPLE = 64 };
   return job->kind == JOB_LAST && job->ending.kind == ENDING_EXIT &&
      headroom_now() / AMPLE > memory_needed();
}

// Gives NULL, or why there can be no verdicts.
static const HChar* find_obstacle(void)
{
   if (identity.proc < 0)
      return "/proc is out of reach";
   headroom_find_limits();
   return headroom_now() < memory_needed() ? short_of_memory : NULL;
}

static void begin(Job* job, Bool may_fork)
{
   current.why_ended = NULL;
   current.is_cancelled = False;
   job->searches &= job_verdicts_are_wanted() || job->kind == JOB_SCOPE;
   if (!job_open_files(job))
      return;
   // The last report has resident bytes even without a search.
   if (!job->searches && job->kind != JOB_LAST) {
      examine_counters(job);
      finish(job);
      return;
   }
   Unforked unforked = {{0}};
   const HChar* obstacle = find_obstacle();
   may_fork = may_fork && (obstacle || !can_spare_fork(job));
   held_prepare(&current.held);
   current.doubt = current.held.doubt;
   if (!obstacle && may_fork)
      unforked_find(&unforked);
   ULong started_ms = monotonic_ms();
   obstacle = obstacle ? obstacle : snapshot_halt_threads();
   if (!obstacle)
      held_read(&current.held);
   if (obstacle)
      do_without_verdicts(job, obstacle);
   else if (may_fork && fork_snapshot(job, &unforked))
      job->taken.paused_ms = monotonic_ms() - started_ms;
   else if (!may_fork || job->kind == JOB_LAST || job->kind == JOB_SCOPE)
      examine_in_place(job);
   else
      do_without_verdicts(job, "no snapshot could be forked");
   vector_free(&unforked.ranges);
   held_free(&current.held);
   if (!may_fork)
      job->taken.paused_ms = monotonic_ms() - started_ms;
   if (!current.pid)
      finish(job);
}

void snapshot_begin(Job* job)
{
   begin(job, True);
}

void snapshot_do_in_place(Job* job)
{
   begin(job, False);
}

void snapshot_do_quickly(Job* job)
{
   examine_counters(job);
   job_close_files(job);
}

void snapshot_cancel(void)
{
   current.is_cancelled = True;
   if (current.pid)
      SYSTEM_CALL(kill, current.pid, SIGKILL);
}

Bool snapshot_is_done(Job* job)
{
   if (!current.pid)
      return True;
   if (SYSTEM_CALL(wait4, current.pid, NULL, WNOHANG) == 0) {
      // The kernel would choose the snapshot too, but some cgroups are set to lose all their processes at
      // once.
      if (!current.why_ended && headroom_now() < 0) {
         current.why_ended = short_of_memory;
         SYSTEM_CALL(kill, current.pid, SIGKILL);
      }
      return False;
   }
   current.pid = 0;
   job->findings = *current.findings;
   host_unmap(current.findings, sizeof(Findings));
   if (!job->findings.is_complete && !current.is_cancelled)
      do_without_verdicts(
         job, current.why_ended ? current.why_ended : "the snapshot was killed, or has failed");
   finish(job);
   return True;
}

void snapshot_forget(void)
{
   memset(&current, 0, sizeof current);
   examiner_forget();
}
