// SPDX-License-Identifier: GPL-2.0-or-later
// A forked child is a process of its own.

#include "native/lifetime/forks.h"

#include <errno.h>

#include "common/checkpoints/series.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "native/halting/halting.h"
#include "native/hooks/hooks.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/environment.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/event_file.h"
#include "native/lifetime/fatal_signals.h"
#include "native/lifetime/lifetime.h"
#include "native/lifetime/links.h"
#include "native/lifetime/live_file.h"
#include "native/lifetime/real_calls.h"
#include "native/lifetime/rights.h"
#include "native/lifetime/tasks.h"
#include "native/profiling/profiling.h"
#include "native/recording/recording.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/log.h"
#include "native/snapshots/snapshot.h"

// Of the fork that this thread is making. None of it looks like a pointer.
static __thread struct {
   Bool is_of_ours, records_child;
   Int parcel;
   ULong at_us;
   ULong signal_mask;
} this_fork;

static ULong bytes_at_birth;

// A report would cost as much as one of the parent, and would hold up the command that the child starts.
Bool forks_have_allocated_enough(void)
{
   enum { LEAST_OF_CHILD = 1 << 20 };
   Amount allocated = recording_totals().allocated;
   return process.forked_from[0] ? allocated.bytes - bytes_at_birth >= LEAST_OF_CHILD : allocated.blocks > 0;
}

// The parent may be gone before the child first runs, so it asks for the child's links itself.
static void before_fork(void)
{
   this_fork.is_of_ours = errands_are_possible();
   if (this_fork.is_of_ours) {
      this_fork.signal_mask = task_block_signals();
      errands_before_fork();
      this_fork.records_child = !identity.is_attached && !environment_is_of_wrapper();
      this_fork.at_us = kernel_time_us();
      this_fork.parcel = this_fork.records_child && companion_is_running()
         ? links_request(process.id, LINKS_FOR_CHILD)
         : NO_DESCRIPTOR;
   }
   if (this_fork.is_of_ours && this_fork.records_child)
      recording_before_fork();
}

static void in_parent(void)
{
   recording_after_fork_in_parent();
   if (this_fork.is_of_ours) {
      descriptor_close(&this_fork.parcel);
      errands_after_fork(False);
   }
   hooks_leave();
   if (this_fork.is_of_ours)
      task_restore_signals(this_fork.signal_mask);
}

static void start_child(void)
{
   identity_in_forked_child(this_fork.at_us);
   bytes_at_birth = recording_totals().allocated.bytes;
   job_errors = (ErrorCounts){0};
   handover_restart();
   out_names_restart();
   series_restart();
   if (rights_allow_timers())
      profiling_in_forked_child();
   log_in_forked_child();
   environment_in_forked_child();
   rights_in_forked_child();
   live_file_make_later();
   event_file_in_forked_child();
   fatal_signals_in_forked_child();
   agenda_start();
   if (identity.may_fork) {
      if (!companion_start(this_fork.parcel))
         snapshot_note_emulator();
   } else {
      if (this_fork.parcel >= 0)
         links_unpack(&this_fork.parcel, LINKS_FOR_CHILD);
      links_note_parked();
   }
}

static void in_child(void)
{
   int saved_errno = errno;
   recording_after_fork_in_child();
   halting_after_fork();
   if (this_fork.is_of_ours) {
      errands_after_fork(True);
      snapshot_forget();
      companion_in_forked_child();
   }
   if (this_fork.is_of_ours && this_fork.records_child) {
      start_child();
   } else {
      if (this_fork.is_of_ours && identity.is_attached)
         lifetime_leave_child();
      phase = PHASE_OFF;
      profiling_stop();
      recording_stop();
   }
   hooks_leave();
   if (this_fork.is_of_ours)
      task_restore_signals(this_fork.signal_mask);
   errno = saved_errno;
}

typedef void Handler(void);

static int register_handlers(Handler* before, Handler* parent, Handler* child, void* object)
{
   return ((__typeof__(&register_handlers))hooks_find_real("__register_atfork"))(
      before, parent, child, object);
}

void forks_start(void)
{
   static Bool are_registered;
   if (!__atomic_exchange_n(&are_registered, True, __ATOMIC_RELAXED))
      register_handlers(before_fork, in_parent, in_child, NULL);
}

// pthread_atfork comes here, also from constructors that run before ours. Our handlers must be the innermost,
// or another could wait for a thread that waits for a lock of ours.
STAND_IN __typeof__(register_handlers) register_after_ours __asm__("__register_atfork");

int register_after_ours(Handler* before, Handler* parent, Handler* child, void* object)
{
   forks_start();
   return register_handlers(before, parent, child, object);
}
