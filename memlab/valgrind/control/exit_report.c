// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that is said and written when the program ends.

#include "control/exit_report.h"

#include "capture/process.h"
#include "control/leak_check.h"
#include "control/run_files.h"
#include "errors/leak_log.h"
#include "core/writers/xtree.h"
#include "common/files/file_list.h"
#include "files/program.h"
#include "common/files/closing.h"
#include "common/files/out_name.h"
#include "output/reports.h"
#include "search/usage.h"
#include "setup/feature.h"
#include "setup/options.h"

#include "pub_tool_options.h"

// Memcheck too charges the leaks found at exit to the first thread.
enum { MAIN_THREAD = 1 };

void exit_report_check_files(void)
{
   handover_start();
   out_check(&options.profile_file);
   out_check(&options.massif_file);
   if (VG_(clo_xtree_memory) != Vg_XTMemory_None)
      out_check(&options.xtree_memory_file);
   if (options.xtree_leak)
      out_check(&options.xtree_leak_file);
}

// Gives whether a leak search ran.
static Bool report_leaks(void)
{
   if (!leak_check_is_possible())
      return False;
   HeapUsage usage = usage_of_heap();
   leak_log_usage(&usage);
   if (options.leak_check == LEAK_CHECK_NO) {
      if (VG_(clo_verbosity) == 1)
         VG_(umsg)("For a detailed leak analysis, rerun with: --leak-check=full\n\n");
      return False;
   }
   LeakCheckRequest request = leak_check_default_request();
   if (file_list_reports_leaks)
      request.shown_kinds = 0;
   if (options.xtree_leak) {
      request.shows_records = True;
      request.shown_kinds = SET_OF(N_LEAK_KINDS) - 1;
      request.xtree_file = &options.xtree_leak_file;
   }
   closing_note_file(leak_check_run(MAIN_THREAD, &request), "kcachegrind");
   return True;
}

static void write_xtree(void)
{
   OutFile* file = VG_(clo_xtree_memory) != Vg_XTMemory_None ? out_open(&options.xtree_memory_file) : NULL;
   if (!file)
      return;
   const HChar* viewer = out_is_named_for_massif(file) ? "ms_print" : "kcachegrind";
   report_xtree_memory(file);
   closing_note_file(out_close(file), viewer);
}

// Gives whether `memlab run` can read the profile.
static Bool write_files(const ProfileContents* contents, void (*also)(const ProfileContents* contents))
{
   features_notify(before_profile, contents);
   if (also)
      also(contents);
   HChar* profile = run_files_write_profile(contents);
   Bool is_listed = profile && handover.file_list >= 0 && !out_is_stream(profile);
   closing_note_file(profile, "memlab report");
   closing_note_file(run_files_write_massif(), "ms_print");
   write_xtree();
   features_notify(finish, contents);
   report_peaks();
   closing_print_files();
   return is_listed;
}

// Their errors have been counted.
static void print_withheld_records(void)
{
   LeakCheckRequest request = leak_check_default_request();
   request.error_kinds = 0;
   leak_check_run(MAIN_THREAD, &request);
}

void exit_report_write_early(Ending ending, void (*also)(const ProfileContents* contents))
{
   // The files are to show when the program ended, and not how long the search took.
   clock_refresh_ms();
   ProfileContents contents = {ending, report_leaks() ? &reported_records : NULL};
   if (!write_files(&contents, also) && file_list_reports_leaks && contents.records && !options.xtree_leak)
      print_withheld_records();
   leak_log_offer_losses(contents.records);
}

// It reports no errors. One might end the process or ask a question, and the next program would not start.
void exit_report_write_before_exec(Bool searches)
{
   clock_refresh_ms();
   LossRecords records = searches ? leak_check_silently(MAIN_THREAD) : (LossRecords){{0}};
   const Amount* by_kind = records.totals.by_kind;
   if (searches && options_allow_remarks())
      VG_(umsg)("Lost by then: %'llu bytes definitely or indirectly, and %'llu possibly.\n",
         by_kind[LEAK_DEFINITE].bytes + by_kind[LEAK_INDIRECT].bytes, by_kind[LEAK_POSSIBLE].bytes);
   write_files(&(ProfileContents){{ENDING_EXEC}, searches ? &records : NULL}, NULL);
   loss_records_free(&records);
}

void exit_report_write(void)
{
   exit_report_write_early(process_ending(), NULL);
}
