// SPDX-License-Identifier: GPL-2.0-or-later
// The companion's life. agenda.c has its work.

#include "native/lifetime/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/files/deputy.h"
#include "common/system/calls.h"
#include "image/runtime/runtime.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/callers.h"
#include "native/lifetime/fatal_signals.h"
#include "native/lifetime/following.h"
#include "native/lifetime/links.h"
#include "native/lifetime/real_calls.h"
#include "native/lifetime/tasks.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/log.h"
#include "native/snapshots/snapshot.h"
#include "native/snapshots/waiting.h"

// A young child is left alone, as it is likely to call exec.
enum { FIRST_LOOK_MS = 50, LOOK_MS = 500, PATIENCE_MS = 100 };

// Fields of /proc/PID/stat, counted from the state.
enum { THREADS_FIELD = 17, STACK_START_FIELD = 25 };

static struct {
   Int tid;   // 0 while there is none
   Int child; // its id until it has been collected
   Int bell;
   Int is_ready;
   Bool must_leave;
   Bool holds_links;
   Bool is_orphan;
   Int parcel;
   Int program_folder;
   Bool is_program_stopped;
} companion;

static Descriptors kept;
static Bool must_be_no_child;

void companion_ring(void)
{
   __atomic_add_fetch(&companion.bell, 1, __ATOMIC_SEQ_CST);
   wake_all(&companion.bell);
}

Bool companion_is_running(void)
{
   return __atomic_load_n(&companion.tid, __ATOMIC_ACQUIRE) != 0;
}

void companion_unpack_links(void)
{
   if (companion.parcel >= 0)
      links_unpack(&companion.parcel, LINKS_FOR_CHILD);
   if (identity.proc < 0)
      identity.proc = (Int)descriptor_open(AT_FDCWD, "/proc", O_PATH);
}

static void keep(Int* fd, void* unused) // NOLINT(readability-non-const-parameter): it is a visitor
{
   if (*fd >= 0)
      vector_push(&kept, *fd);
}

static void list_own_descriptors(void)
{
   kept.count = 0;
   links_visit(ALL_LINKS, keep, NULL);
   callers_visit_descriptors(keep, NULL);
   keep(&companion.parcel, NULL);
}

static void on_wake_up(int signal)
{
   __atomic_add_fetch(&companion.bell, 1, __ATOMIC_SEQ_CST);
}

// The program must go on without us.
static void on_crash(int signal)
{
   if (SYSTEM_CALL(getpid) == companion.tid)
      snapshot_release_threads();
   SYSTEM_CALL(exit_group, 1);
}

static void on_failure(void)
{
   task_leave_own_stack();
   on_crash(0);
}

// The program may have died with a lock, and we must not keep its memory for ever.
static void on_long_wait(void)
{
   Bool is_gone =
      companion.is_orphan ? SYSTEM_CALL(kill, process.pid, 0) == -ESRCH : SYSTEM_CALL(getppid) != process.pid;
   if (is_gone && SYSTEM_CALL(getpid) == companion.tid)
      SYSTEM_CALL(exit_group, 0);
}

// A signal is the only thing that ends both a wait for the bell and a wait for a caller or a child.
static void take_signals(void)
{
   static const Int waking[] = {SIGIO, SIGCHLD};
   static const Int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
   struct sigaction action = {.sa_handler = on_wake_up, .sa_flags = SA_RESTART};
   ULong wanted = 0;
   for (UInt i = 0; i < COUNT_OF(waking); i++) {
      libc.sigaction(waking[i], &action, NULL);
      wanted |= 1ULL << (waking[i] - 1);
   }
   action.sa_handler = on_crash;
   for (UInt i = 0; i < COUNT_OF(faults); i++) {
      libc.sigaction(faults[i], &action, NULL);
      wanted |= 1ULL << (faults[i] - 1);
   }
   task_restore_signals(~wanted);
   SYSTEM_CALL(prctl, PR_SET_PDEATHSIG, SIGIO);
}

static ULong status_field(const HChar* text, UInt number)
{
   const HChar* at = strrchr(text, ')');
   for (UInt i = 0; at && i <= number; i++)
      at = strchr(at + 1, ' ');
   at = at ? at + 1 : "";
   return proc_number(&at, 10);
}

// An exec that went past our hooks leaves the program with another stack. The kernel may hide where that is.
static Bool has_ended_or_changed(void)
{
   HChar theirs[1024], ours[1024];
   if (companion.program_folder < 0)
      companion.program_folder = identity_open_folder();
   if (companion.program_folder < 0 || !descriptor_read_text(identity.proc, "self/stat", ours, sizeof ours))
      return SYSTEM_CALL(kill, process.pid, 0) == -ESRCH;
   if (!descriptor_read_text(companion.program_folder, "stat", theirs, sizeof theirs))
      return True;
   companion.is_program_stopped = lower_case(strrchr(theirs, ')')[2]) == 't';
   ULong stack = status_field(theirs, STACK_START_FIELD);
   Bool is_zombie = text_starts_with(strrchr(theirs, ')'), ") Z") && status_field(theirs, THREADS_FIELD) <= 1;
   return is_zombie || (stack != 0 && stack != status_field(ours, STACK_START_FIELD));
}

Bool companion_sees_program(void)
{
   companion_unpack_links();
   return (companion.is_orphan || SYSTEM_CALL(getppid) == process.pid) && !has_ended_or_changed();
}

Bool companion_finds_program_stopped(void)
{
   return companion_sees_program() && companion.is_program_stopped;
}

static void serve_program(void)
{
   ULong next_look_ms = monotonic_ms() + FIRST_LOOK_MS;
   Bool is_gone = False;
   for (;;) {
      Int bell = __atomic_load_n(&companion.bell, __ATOMIC_SEQ_CST);
      is_gone |= !companion.is_orphan && SYSTEM_CALL(getppid) != process.pid;
      if (!is_gone && monotonic_ms() >= next_look_ms) {
         is_gone = !companion_sees_program();
         if (!is_gone && log_holds_pipe())
            log_watch_pipe(companion.program_folder);
         if (!is_gone && !agenda_is_busy())
            fatal_signals_repeat_overdue();
         if (!is_gone)
            follow_programs_rights(companion.program_folder);
         next_look_ms = monotonic_ms() + LOOK_MS;
      }
      Bool is_leaving =
         is_gone || __atomic_load_n(&companion.must_leave, __ATOMIC_ACQUIRE) || callers_want_stop();
      ULong due_ms = agenda_work(is_leaving);
      if (is_leaving && !agenda_is_busy())
         break;
      ULong now_ms = monotonic_ms();
      due_ms = is_gone ? due_ms : MIN_OF(due_ms, next_look_ms);
      wait_on(&companion.bell, bell, due_ms - MIN_OF(due_ms, now_ms));
   }
   if (is_gone)
      agenda_note_sudden_end();
   callers_take_leave(is_gone);
}

static void run_companion(void)
{
   descriptors_close_all_but(kept.items, kept.count);
   // Ctrl-C and the like are for the program, and are just what makes it need us.
   SYSTEM_CALL(setsid);
   SYSTEM_CALL(chdir, "/");
   SYSTEM_CALL(prctl, PR_SET_NAME, "memlab-companion");
   announce(&companion.is_ready, True);
   SYSTEM_CALL(prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){0, 0}), NULL);
   // The analyser of a snapshot that we kill must not be left to the program.
   SYSTEM_CALL(prctl, PR_SET_CHILD_SUBREAPER, 1);
   take_signals();
   callers_start_serving();
   serve_program();
   while (SYSTEM_CALL(wait4, -1, NULL, WNOHANG) > 0)
      continue;
}

static void collect(void)
{
   for (Int tid; (tid = __atomic_load_n(&companion.tid, __ATOMIC_ACQUIRE)) != 0;)
      wait_on(&companion.tid, tid, NEVER);
   while (companion.child && SYSTEM_CALL(wait4, companion.child, NULL, __WCLONE) == -EINTR)
      continue;
   companion.child = 0;
}

Bool companion_start(Int parcel)
{
   companion_stop(True);
   companion.is_ready = companion.must_leave = False;
   companion.parcel = parcel;
   companion.program_folder = NO_DESCRIPTOR;
   runtime.on_failure = on_failure;
   runtime.on_long_wait = on_long_wait;
   callers_listen();
   list_own_descriptors();
   // After an attach, no hook of ours would collect it.
   companion.is_orphan = (identity.is_attached || must_be_no_child) && !process_adopts_orphans();
   companion.holds_links = (companion.is_orphan || !must_be_no_child) &&
      task_start(run_companion, &companion.tid, companion.is_orphan);
   if (!companion.holds_links) {
      callers_stop_listening();
      companion_unpack_links();
      links_note_parked();
      return False;
   }
   companion.child = companion.is_orphan ? 0 : companion.tid;
   // A halt reads which system call each thread is in, and Yama lets only a tracer do that.
   if (!identity.is_attached && !identity.has_chosen_tracer)
      SYSTEM_CALL(prctl, PR_SET_PTRACER, companion.tid);
   // A pipe or a port must close at the instant when the program closes it.
   while (!__atomic_load_n(&companion.is_ready, __ATOMIC_ACQUIRE) && companion_is_running())
      wait_on(&companion.is_ready, False, PATIENCE_MS);
   vector_for_each (fd, &kept)
      SYSTEM_CALL(close, *fd);
   return True;
}

Bool companion_is_child(void)
{
   return companion.child != 0;
}

void companion_leave_family(void)
{
   must_be_no_child = True;
}

void companion_stop(Bool keeps_links)
{
   Int parcel = keeps_links && companion_is_running() ? links_request(process.id, ALL_LINKS) : NO_DESCRIPTOR;
   __atomic_store_n(&companion.must_leave, True, __ATOMIC_RELEASE);
   companion_ring();
   collect();
   if (companion.holds_links) {
      snapshot_forget();
      links_unpack(&parcel, ALL_LINKS);
      links_note_parked();
   }
   companion.holds_links = False;
}

void companion_do_without(void)
{
   // It may have been killed, perhaps in the middle of a job.
   if (companion.holds_links)
      companion_stop(False);
   links_check_parked();
   companion.parcel = NO_DESCRIPTOR;
   companion_unpack_links();
}

void companion_in_forked_child(void)
{
   if (companion.holds_links)
      links_forget();
   else
      links_check_parked();
   companion.tid = companion.child = 0;
   must_be_no_child = False;
   companion.holds_links = False;
}
