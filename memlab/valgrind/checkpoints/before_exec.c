// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the files of a program that is about to replace itself with another.

#include "checkpoints/before_exec.h"

#include "checkpoints/schedule.h"
#include "common/checkpoints/series.h"
#include "checkpoints/start_up.h"
#include "checkpoints/taking.h"
#include "common/checkpoints/wrappers.h"
#include "common/checkpoints/unfinished.h"
#include "control/exit_report.h"
#include "heap/accounts.h"
#include "files/program.h"
#include "common/files/out_name.h"
#include "residency/faults.h"
#include "setup/options.h"
#include "symbols/analyser.h"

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

void before_exec(ThreadId tid, Bool is_traced)
{
   schedule_end();
   Bool reports = series_has_files() || (has_allocated() && !only_starts_commands(start_up_executable()));
   if (is_traced)
      series_set_massif_aside();
   if (reports) {
      if (is_traced)
         out_names_leave_to_next_program();
      announce_exec(is_traced);
      exit_report_write_before_exec(checkpoint_verdicts_are_wanted());
   }
   if (is_traced || !reports)
      unfinished_remove();
   if (is_traced)
      handover_pass_on();
   // After an exec, the kernel would send SIGCHLD for any child.
   analyser_rest();
}
