// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the files of a program that is about to replace itself with another.

#include "checkpoints/before_exec.h"

#include "checkpoints/schedule.h"
#include "checkpoints/series.h"
#include "checkpoints/start_up.h"
#include "checkpoints/unfinished.h"
#include "control/exit_report.h"
#include "heap/accounts.h"
#include "files/handover.h"
#include "output/out_name.h"
#include "residency/faults.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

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

// A shell allocates on its way to each command, and nobody is asking about that.
static Bool is_shell(void)
{
   static const HChar* const shells[] = {"sh", "ash", "bash", "busybox", "dash", "ksh", "mksh", "zsh"};
   const HChar* name = VG_(basename)(start_up_executable());
   for (UInt i = 0; i < COUNT_OF(shells); i++)
      if (VG_STREQ(name, shells[i]))
         return True;
   return False;
}

void before_exec(ThreadId tid, Bool is_traced)
{
   schedule_end();
   Bool reports = series_has_files() || (has_allocated() && !is_shell());
   if (is_traced)
      series_set_massif_aside();
   if (reports) {
      if (is_traced)
         out_names_leave_to_next_program();
      if (VG_(clo_verbosity) > 0 && !VG_(clo_xml))
         VG_(umsg)("\nThe program replaces itself with exec. This is its heap at that point.\n%s\n",
            is_traced ? "" : "To follow it into the next program, use --trace-children=yes.\n");
      exit_report_write_early((Ending){ENDING_EXEC}, NULL);
   }
   if (is_traced || !reports)
      unfinished_remove();
   if (is_traced)
      handover_pass_on();
}
