// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the files of a program that is about to replace itself with another.

#include "checkpoints/before_exec.h"

#include "checkpoints/schedule.h"
#include "checkpoints/series.h"
#include "checkpoints/start_up.h"
#include "checkpoints/taking.h"
#include "checkpoints/unfinished.h"
#include "control/exit_report.h"
#include "heap/accounts.h"
#include "files/handover.h"
#include "output/out_name.h"
#include "residency/faults.h"
#include "setup/options.h"
#include "symbols/analyser.h"

#include "pub_tool_libcfile.h"

// Every forked child touches pages, so those do not count.
static Bool has_allocated(void)
{
   vector_for_each (item, &ledger.sites) {
      const Site* site = *item;
      if (!site->is_inherited && site->heap != &faults_heap && (site->allocated.blocks || site->live.blocks))
         return True;
   }
   return False;
}

// These allocate on their way to the command that they start, and nobody is asking about that. Their profile
// would also pass a gate that was meant for the command.
static Bool only_starts_commands(void)
{
   static const HChar* const starters[] = {"sh", "ash", "bash", "busybox", "dash", "ksh", "mksh", "zsh",
      "chroot", "chrt", "env", "ionice", "nice", "nohup", "numactl", "prlimit", "setarch", "setpriv",
      "setsid", "stdbuf", "taskset", "unshare"};
   const HChar* name = VG_(basename)(start_up_executable());
   for (UInt i = 0; i < COUNT_OF(starters); i++)
      if (VG_STREQ(name, starters[i]))
         return True;
   return False;
}

void before_exec(ThreadId tid, Bool is_traced)
{
   schedule_end();
   Bool reports = series_has_files() || (has_allocated() && !only_starts_commands());
   if (is_traced)
      series_set_massif_aside();
   if (reports) {
      if (is_traced)
         out_names_leave_to_next_program();
      if (options_allow_remarks())
         VG_(umsg)("\nThe program replaces itself with exec%s.\n",
            is_traced ? "" : "; --trace-children=yes would follow it");
      exit_report_write_before_exec(checkpoint_verdicts_are_wanted());
   }
   if (is_traced || !reports)
      unfinished_remove();
   if (is_traced)
      handover_pass_on();
   // After an exec, the kernel would send SIGCHLD for any child.
   analyser_rest();
}
