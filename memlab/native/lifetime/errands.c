// SPDX-License-Identifier: GPL-2.0-or-later
// What a thread of the program does when it needs a report, or a change of the companion.

#include "native/lifetime/errands.h"

#include <errno.h>
#include <sys/resource.h>

#include "common/system/calls.h"
#include "native/halting/halting.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/links.h"
#include "native/lifetime/tasks.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/waiting.h"

enum { ROOM_FOR_LINKS = 64 };

Phase phase;
Bool may_start_companion = True;

static Lock turns, changes;
static struct rlimit usual_files;

Bool errands_are_possible(void)
{
   return phase == PHASE_RECORDING && identity_is_caller();
}

Bool turn_begin(Turn* turn, const ucontext_t* context)
{
   if (!errands_are_possible())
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
      agenda_have_done(job);
      turn_end(&turn);
   }
}

// The program may have used up its descriptors.
static void make_room_for_links(void)
{
   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &usual_files);
   struct rlimit more_files = {
      MIN_OF(usual_files.rlim_cur + ROOM_FOR_LINKS, usual_files.rlim_max), usual_files.rlim_max};
   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &more_files, NULL);
}

void companion_suspend(void)
{
   lock_take(&changes, NEVER);
   make_room_for_links();
   companion_stop(True);
   companion_do_without();
   SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &usual_files, NULL);
}

void companion_resume(void)
{
   if (phase == PHASE_RECORDING && may_start_companion) {
      make_room_for_links();
      companion_start(NO_DESCRIPTOR);
      SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &usual_files, NULL);
   } else if (phase == PHASE_RECORDING) {
      links_note_parked();
   }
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
