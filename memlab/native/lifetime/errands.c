// SPDX-License-Identifier: GPL-2.0-or-later
// What a thread of the program does when it needs a report, or a change of the companion.

#include "native/lifetime/errands.h"

#include <errno.h>
#include <sys/resource.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"
#include "native/halting/halting.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/links.h"
#include "native/lifetime/tasks.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/waiting.h"

enum { ROOM_FOR_LINKS = 64, LOOK_US = 100, LONGEST_LOCKING_MS = 2000 };

Phase phase;

static Lock turns, changes;
static Bool was_dismissed;

Bool errands_are_possible(void)
{
   return phase == PHASE_RECORDING && identity_is_caller();
}

// A signal handler, or a crash, may have interrupted this very thread while it held the lock.
static Bool runtime_is_usable(void)
{
   for (ULong started_ms = monotonic_ms(); runtime_is_locked(); kernel_sleep_us(LOOK_US))
      if (monotonic_ms() - started_ms > LONGEST_LOCKING_MS)
         return False;
   return True;
}

Bool turn_begin(Turn* turn, const ucontext_t* context)
{
   if (!errands_are_possible() || !runtime_is_usable())
      return False;
   *turn = (Turn){task_block_signals(), errno};
   halting_stand_aside(context);
   lock_take(&turns, NEVER);
   if (phase == PHASE_RECORDING)
      return True;
   turn_end(turn);
   return False;
}

void turn_end(const Turn* turn)
{
   lock_release(&turns);
   halting_come_back();
   errno = turn->saved_errno;
   task_restore_signals(turn->signal_mask);
}

void errand_do(Job* job, const ucontext_t* context)
{
   Turn turn;
   if (turn_begin(&turn, context)) {
      job->caller = (Int)SYSTEM_CALL(gettid);
      agenda_have_done(job);
      turn_end(&turn);
   }
}

// Only root may go beyond the hard limit.
void with_spare_descriptors(void (*step)(void))
{
   struct rlimit usual = {0};
   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &usual);
   rlim_t wanted = usual.rlim_cur + ROOM_FOR_LINKS;
   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){wanted, MAX_OF(wanted, usual.rlim_max)}), NULL);
   step();
   if (usual.rlim_max)
      SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &usual, NULL);
}

static void stop_companion(void)
{
   companion_stop(True);
   companion_do_without();
}

static void start_companion(void)
{
   companion_start(was_dismissed ? links_request(process.forked_from, LINKS_FOR_CHILD) : NO_DESCRIPTOR);
   was_dismissed = False;
}

void companion_suspend(void)
{
   lock_take(&changes, NEVER);
   with_spare_descriptors(stop_companion);
}

void companion_dismiss(void)
{
   lock_take(&changes, NEVER);
   was_dismissed = companion_is_running();
   companion_stop(False);
   links_check_parked();
}

void companion_resume(void)
{
   if (phase == PHASE_RECORDING)
      links_note_parked();
   if (phase == PHASE_RECORDING && identity.may_fork)
      with_spare_descriptors(start_companion);
   lock_release(&changes);
}

void errands_before_fork(void)
{
   lock_take(&changes, NEVER);
   bookkeeping_begin();
}

void errands_after_fork(Bool is_child)
{
   if (is_child) {
      turns = changes = bookkeeping = (Lock){0};
   } else {
      bookkeeping_end();
      lock_release(&changes);
   }
}
