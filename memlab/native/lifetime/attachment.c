// SPDX-License-Identifier: GPL-2.0-or-later
// Starts and stops the recording of a program that is running already.

#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "native/halting/halting.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/callers.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/endings.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/forks.h"
#include "native/lifetime/lifetime.h"
#include "native/lifetime/links.h"
#include "native/lifetime/real_calls.h"
#include "native/profiling/profiling.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/log.h"
#include "native/snapshots/snapshot.h"

enum { MOST_TRIES = 200, BETWEEN_TRIES_US = 10000 };

static Bool (*remove_hooks)(void);
static Bool has_tables;

static HChar refusal[512];
static void* after_refusal[5];

static void keep_refusal(const HChar* text, SizeT length)
{
   text_format(refusal, sizeof refusal, "%.*s", (Int)length - 1, text);
}

static void escape(void)
{
   __builtin_longjmp(after_refusal, 1);
}

// A bad option must not end the program.
static NEVER_INLINE Bool read_options(const HChar* text)
{
   runtime = (RuntimeSettings){
      keep_refusal, .on_failure = escape, .program_locks_memory = runtime.program_locks_memory};
   if (__builtin_setjmp(after_refusal))
      return False;
   Texts words = command_line_split("of the attachment", text);
   command_line_read(&words, NULL);
   return examiner_read_suppressions();
}

static const HChar* start_recording(const Attachment* attachment)
{
   if (has_tables)
      recording_discard();
   has_tables = False;
   Bool has_options = read_options(attachment->options);
   runtime.on_failure = NULL;
   log_silence();
   if (!has_options)
      return refusal;
   has_tables = recording_start();
   if (!has_tables)
      return "there is no memory for the recorder's tables";

   static Bool has_registered;
   identity.is_attached = True;
   identity_start();
   if (!has_registered) {
      endings_start();
      forks_start();
   }
   has_registered = True;
   remove_hooks = attachment->remove_hooks;
   halting_claim_signal();
   profiling_start();
   snapshot_forget();
   callers_attach(attachment);
   agenda_start();
   if (companion_start(NO_DESCRIPTOR))
      return NULL;
   links_close();
   profiling_stop();
   recording_stop();
   return "it cannot start another task, as under a limit on processes or a seccomp filter";
}

const HChar* lifetime_attach(const Attachment* attachment)
{
   int saved_errno = errno;
   real_calls_find();
   const HChar* obstacle = "it is being recorded already";
   if (!real_calls_are_replaced() && !(phase == PHASE_RECORDING && companion_is_running())) {
      companion_stop(False);
      obstacle = start_recording(attachment);
      phase = obstacle ? PHASE_OFF : PHASE_RECORDING;
   }
   if (obstacle)
      SYSTEM_CALL(close, attachment->caller);
   errno = saved_errno;
   return obstacle;
}

// Hooks that cannot be taken out pass straight through.
void lifetime_detach(void)
{
   phase = PHASE_OFF;
   profiling_stop();
   recording_stop();
   for (UInt i = 0; has_tables && i < MOST_TRIES && companion_sees_program() && !snapshot_halt_threads();
        i++) {
      if (remove_hooks()) {
         recording_discard();
         has_tables = False;
      }
      snapshot_release_threads();
      if (has_tables)
         kernel_sleep_us(BETWEEN_TRIES_US);
   }
}

void lifetime_leave_child(void)
{
   remove_hooks();
}
