// SPDX-License-Identifier: GPL-2.0-or-later
// The ends of a program.

#include "native/lifetime/endings.h"

#include <fcntl.h>

#include "common/checkpoints/settings.h"
#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "native/halting/halting.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/real_calls.h"
#include "native/recording/recording.h"
#include "native/snapshots/identity.h"

#define NVALGRIND
#include "memlab.h"

static int quick_status;
static Bool has_reported;

// Within a turn.
static void write_last_report(Ending ending)
{
   static Job job;
   job = (Job){JOB_LAST, ending, .searches = True};
   job.caller = ending.kind == ENDING_EXIT ? (Int)SYSTEM_CALL(gettid) : 0;
   agenda_have_done(&job);
   companion_stop(False);
}

static int final_status(int status)
{
   Bool has_failed = native_options.error_exitcode && job_errors.n_errors > 0 && !identity.is_attached;
   return has_failed ? (int)native_options.error_exitcode : status;
}

__attribute__((noreturn)) static void end_process(int status)
{
   for (;;)
      SYSTEM_CALL(exit_group, status);
}

static void on_normal_exit(int status, void* unused)
{
   // Another thread that calls exit must come here too and wait, or it would end the process at once.
   static __thread Bool has_come;
   if (!has_come && errands_are_possible())
      on_exit(on_normal_exit, NULL);
   has_come = True;
   ucontext_t context;
   // That makes a system call, which a filter may forbid.
   if (errands_are_possible())
      CAPTURE_CONTEXT(&context);
   Turn turn;
   if (turn_begin(&turn, &context)) {
      write_last_report((Ending){ENDING_EXIT, status & 0xFF});
      has_reported = True;
      phase = PHASE_OFF;
      turn_end(&turn);
   }
   // glibc goes on with what is left, which is the flushing of the streams.
   if (has_reported && identity_is_caller() && final_status(status) != status)
      exit(final_status(status));
}

// The turn is never given back, so no other thread can exit first.
STAND_IN void _exit(int status) // NOLINT(bugprone-reserved-identifier)
{
   if (!errands_are_possible())
      end_process(status);
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (turn_begin(&turn, &context))
      write_last_report((Ending){ENDING_EXIT, status & 0xFF});
   end_process(final_status(status));
}

STAND_IN void _Exit(int status) // NOLINT(bugprone-reserved-identifier)
{
   _exit(status);
}

static void on_quick_exit(void)
{
   _exit(quick_status);
}

STAND_IN void quick_exit(int status)
{
   real_calls_find();
   quick_status = status;
   libc.quick_exit(status);
   __builtin_unreachable();
}

// glibc's own would end the parent with a call that we cannot see.
STAND_IN int daemon(int nochdir, int noclose)
{
   pid_t child = fork();
   if (child > 0)
      _exit(0);
   if (child < 0 || setsid() < 0)
      return -1;
   if (!nochdir)
      SYSTEM_CALL(chdir, "/");
   if (noclose)
      return 0;
   int nothing = (int)with_errno(SYSTEM_CALL(openat, AT_FDCWD, "/dev/null", O_RDWR));
   for (int fd = 0; nothing >= 0 && fd <= STDERR_FILENO; fd++)
      dup2(nothing, fd);
   if (nothing > STDERR_FILENO)
      SYSTEM_CALL(close, nothing);
   return nothing < 0 ? -1 : 0;
}

void endings_start(void)
{
   on_exit(on_normal_exit, NULL);
   if (!identity.is_attached)
      at_quick_exit(on_quick_exit);
}

void endings_report_signal(Int signal, const ucontext_t* context)
{
   Turn turn;
   if (!turn_begin(&turn, context))
      return;
   write_last_report((Ending){ENDING_SIGNAL, signal});
   halting_come_back();
}

void endings_on_alarm(AlarmKind kind)
{
   if (!errands_are_possible())
      return;
   ULong limit = checkpoint_settings.limit;
   Bool is_over_limit = limit && recording_alarm_level(ALARM_OF_ALL) > limit;
   if (!is_over_limit && checkpoint_settings.growth && companion_is_running()) {
      agenda_note_growth();
      return;
   }
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (!turn_begin(&turn, &context))
      return;
   if (is_over_limit) {
      write_last_report((Ending){ENDING_HEAP_LIMIT, .limit = limit});
      end_process(MEMLAB_HEAP_LIMIT_STATUS);
   }
   if (checkpoint_settings.growth)
      agenda_have_done(&(Job){JOB_CHECKPOINT, {ENDING_CHECKPOINT, 0, "growth"}, .searches = True});
   else
      recording_set_alarm(kind, limit, endings_on_alarm);
   turn_end(&turn);
}
