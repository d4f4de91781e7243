// SPDX-License-Identifier: GPL-2.0-or-later
// Takes a checkpoint.

#include "checkpoints/taking.h"

#include "common/checkpoints/series.h"
#include "control/exit_report.h"
#include "control/leak_check.h"
#include "heap/accounts.h"
#include "interception/interception.h"
#include "common/files/closing.h"
#include "setup/feature.h"

#include "pub_tool_options.h"

#define NVALGRIND
#include "memlab.h"

Bool checkpoint_verdicts_are_wanted(void)
{
   return options.leak_check != LEAK_CHECK_NO && (interception_saw_the_heap() || ledger.heaps.count > 1);
}

void checkpoint_write(ThreadId tid, OutFile* file, Ending ending, Bool searches)
{
   LossRecords records = {{0}};
   ProfileContents contents = {ending};
   if (searches && checkpoint_verdicts_are_wanted()) {
      records = leak_check_silently(tid);
      contents.records = &records;
   }
   features_notify(before_profile, &contents);
   report_profile(file, &contents);
   loss_records_free(&records);
}

static ULong ms_now(void)
{
   clock_refresh_ms();
   return ledger.clock.ms;
}

Checkpoint checkpoint_take(ThreadId tid, const HChar* trigger, const HChar* label)
{
   ULong started_ms = ms_now();
   Checkpoint taken = {.number = series_next_number(), .live = ledger.main_heap.now.live};
   OutFile* file = series_open();
   if (file) {
      checkpoint_write(tid, file, (Ending){ENDING_CHECKPOINT, (Int)taken.number, trigger, label}, True);
      taken.path = series_close(file);
   }
   OutFile* massif = taken.path ? series_open_massif() : NULL;
   if (massif) {
      report_massif(massif);
      series_close_massif(massif);
   }
   taken.paused_ms = ms_now() - started_ms;
   return taken;
}

Checkpoint checkpoint_take_aside(ThreadId tid, OutFile* file, Bool searches)
{
   ULong started_ms = ms_now();
   Checkpoint taken = {.live = ledger.main_heap.now.live};
   if (file) {
      checkpoint_write(tid, file, (Ending){ENDING_CHECKPOINT, .trigger = "monitor"}, searches);
      taken.path = out_close(file);
   }
   taken.paused_ms = ms_now() - started_ms;
   return taken;
}

static void write_last(const ProfileContents* contents)
{
   OutFile* file = series_open();
   if (!file)
      return;
   report_profile(file, contents);
   closing_note_file(series_close(file), "memlab report");
}

// Valgrind writes this status, and the end of the document, only on its own way out.
static void print_xml_finished(void)
{
   ULong ms = ms_now();
   ULong minutes = ms / 60000;
   VG_(printf_xml)("<status>\n  <state>FINISHED</state>\n");
   VG_(printf_xml)("  <time>%02llu:%02llu:%02llu:%02llu.%03llu </time>\n</status>\n\n", minutes / 60 / 24,
      minutes / 60 % 24, minutes % 60, ms / 1000 % 60, ms % 1000);
}

void checkpoint_end_at_limit(ULong live_bytes, ULong limit)
{
   announce_heap_limit(live_bytes, limit);
   if (VG_(clo_xml))
      print_xml_finished();
   exit_report_write_early(
      (Ending){ENDING_HEAP_LIMIT, (Int)series_next_number(), .limit = limit}, write_last);
   if (VG_(clo_xml))
      VG_(printf_xml)("</valgrindoutput>\n\n");
   // The report may have been long.
   VG_(umsg)("The program was ended by --heap-limit.\n");
   VG_(exit)(MEMLAB_HEAP_LIMIT_STATUS);
}
