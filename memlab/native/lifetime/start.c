// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the recording of a program that has preloaded us.

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/checkpoints/series.h"
#include "common/checkpoints/settings.h"
#include "common/events/event_log.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "common/files/program.h"
#include "config.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "native/halting/halting.h"
#include "native/halting/signal.h"
#include "native/hooks/hooks.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/endings.h"
#include "native/lifetime/environment.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/event_file.h"
#include "native/lifetime/fatal_signals.h"
#include "native/lifetime/forks.h"
#include "native/lifetime/links.h"
#include "native/lifetime/live_file.h"
#include "native/lifetime/real_calls.h"
#include "native/profiling/profiling.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/log.h"
#include "native/snapshots/snapshot.h"
#include "native/snapshots/xml_file.h"
#include "native/threads/threads.h"

enum { MOST_REQUESTS_FOR_LINKS = 3 };

extern void* __libc_stack_end; // NOLINT(bugprone-reserved-identifier)

static Bool is_recording;

// The loader may allocate before libc has set `environ`. The kernel put the entries after the arguments.
static const HChar* given_options(void)
{
   const UWord* n_arguments = __libc_stack_end;
   for (HChar** entry = environ ? environ : (HChar**)(n_arguments + *n_arguments + 2); *entry; entry++)
      if (text_starts_with(*entry, OPTIONS_VARIABLE "="))
         return *entry + sizeof OPTIONS_VARIABLE;
   return "";
}

void hooks_on_first_call(void)
{
   // Whoever starts a setuid program must not choose files for it to write.
   if (getauxval(AT_SECURE))
      return;
   Texts words = command_line_split(OPTIONS_VARIABLE, given_options());
   command_line_read(&words,
      (const Option* const[]){checkpoint_options, inheritance_options, event_log_options, xml_options, NULL});
   if (options.holders_at == HOLDERS_AT_PEAK)
      option_refuse("--holders-at=peak", "it needs Valgrind: leave out --native");
   is_recording = recording_start();
   if (!is_recording) {
      host_log("memlab: there is no memory for the recorder's tables\n");
      runtime_give_up();
   }
   event_file_prepare();
   recording_set_profiling(checkpoint_settings.profiles_at_start);
}

// On a busy machine the ancestor may hang up before our request arrives.
static void take_over_links(void)
{
   if (inheritance.parcel >= 0)
      links_unpack(&inheritance.parcel, LINKS_FOR_PROGRAM);
   else if (!handover.is_after_exec)
      handover.file_list = descriptor_hide(handover.file_list);
   for (UInt i = 0; inheritance.ancestor && i < MOST_REQUESTS_FOR_LINKS; i++) {
      Int parcel = links_request(inheritance.ancestor, LINKS_FOR_PROGRAM);
      if (links_unpack(&parcel, LINKS_FOR_PROGRAM))
         break;
   }
}

static void claim_files(void)
{
   if (!handover.is_after_exec) {
      out_hide_earlier(&options.profile_file);
      out_hide_earlier(&options.massif_file);
   }
   out_check(&options.profile_file);
   out_check(&options.massif_file);
   if (native_options.xtree_memory != XTREE_NONE)
      out_check(&options.xtree_memory_file);
   if (options.xtree_leak)
      out_check(&options.xtree_leak_file);
   xml_file_check();
   series_start();
}

// The companion has another working directory.
static void make_debug_folders_absolute(void)
{
   HChar here[PATH_CAPACITY];
   text_format(here, sizeof here, "%s/", process.directory ? process.directory : "");
   vector_for_each (folder, &native_options.debug_folders)
      *folder = file_beside(here, *folder);
}

static void greet(void)
{
   if (!options_allow_remarks())
      return;
   host_log("Memlab " PACKAGE_VERSION ", the native recorder\nCommand:");
   vector_for_each (word, &process.command)
      host_log(" %s", *word);
   host_log("\n\n");
}

// A filter that is there already cannot be read, so a child tries the call.
static void try_mincore(void)
{
   long child = SYSTEM_CALL(prctl, PR_GET_SECCOMP) > 0 ? SYSTEM_CALL(clone, 0) : -1;
   if (child == 0) {
      kernel_block_all_signals();
      SYSTEM_CALL(prctl, PR_SET_DUMPABLE, 0);
      SYSTEM_CALL(exit_group, SYSTEM_CALL(mincore, 0, 0, NULL) != 0);
   }
   int status = 0;
   while (child > 0 && SYSTEM_CALL(wait4, child, &status, __WCLONE) == -EINTR)
      continue;
   kernel_forbids_mincore = status != 0;
}

static void start_companion(void)
{
   if (hooks_unseen_allocator())
      host_log("Warning: %s\n", hooks_unseen_allocator());
   if (companion_start(NO_DESCRIPTOR))
      return;
   snapshot_note_emulator();
   if (checkpoint_settings.interval_ms)
      host_log("Warning: memlab could not start a task of its own, so --checkpoint-every has no effect\n");
}

__attribute__((constructor)) static void start(void)
{
   int saved_errno = errno;
   real_calls_find();
   if (real_calls_are_replaced())
      hooks_start();
   if (is_recording) {
      // Our writes must neither end nor stop the program.
      SignalSet usual = signals_block(ALL_SIGNALS);
      signals_block(usual | SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU));
      identity_start();
      try_mincore();
      take_over_links();
      log_start();
      claim_files();
      if (!examiner_read_suppressions())
         runtime_give_up();
      make_debug_folders_absolute();
      greet();
      environment_start();
      // A halt must know the stack's bounds, even if the thread has had no block recorded.
      threads_adopt();
      halting_claim_signal();
      profiling_start();
      event_file_start();
      live_file_make();
      endings_start();
      forks_start();
      fatal_signals_take();
      agenda_start();
      start_companion();
      phase = PHASE_RECORDING;
      signals_block(usual);
   }
   errno = saved_errno;
}
