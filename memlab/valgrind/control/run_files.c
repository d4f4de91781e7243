// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run: the native profile and the massif file.

#include "control/run_files.h"

#include "heap/accounts.h"
#include "core/writers/massif.h"
#include "files/file_list.h"
#include "files/handover.h"
#include "output/out_name.h"
#include "output/reports.h"
#include "platform/internals_process.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

// The value in the last argument that starts so, or `otherwise`.
static const HChar* early_value(const HChar* start, const HChar* otherwise)
{
   SizeT length = VG_(strlen)(start);
   for (Word i = VG_(sizeXA)(VG_(args_for_valgrind)); i-- > 0;) {
      const HChar* argument = *(const HChar**)VG_(indexXA)(VG_(args_for_valgrind), i);
      if (VG_STREQN(length, argument, start))
         return argument + length;
   }
   return otherwise;
}

// If this run writes nothing, as when its program is missing, an earlier run's profile must not pass for it.
void tool_before_program(void)
{
   OutputOption profile = {
      "--memlab-out-file", early_value("--memlab-out-file=", early_value("--memlab:memlab-out-file=", ""))};
   Bool is_fixed = *profile.pattern && !out_name_uses(&profile, 'p') && !out_name_uses(&profile, 'n');
   if (is_fixed && VG_(args_the_exename) && VG_(get_startup_wd)() && !early_value(HANDOVER_OPTION, NULL))
      claim_hide_earlier_profile(VG_(expand_file_name)(profile.option, profile.pattern));
}

HChar* run_files_close_profile(OutFile* file)
{
   Bool can_be_read_back = file->is_draft;
   HChar* path = out_close(file);
   if (path && can_be_read_back)
      file_list_note(FILE_IS_PROFILE, path);
   return path;
}

HChar* run_files_write_profile(const ProfileContents* contents)
{
   OutFile* file = out_open(&options.profile_file);
   if (!file)
      return NULL;
   report_profile(file, contents);
   return run_files_close_profile(file);
}

HChar* run_files_write_massif(void)
{
   OutFile* file = out_open(&options.massif_file);
   if (!file)
      return NULL;
   Snapshots history = heap_history(&ledger, &ledger.main_heap);
   massif_write(&file->out, current_recording(), history.items, history.count);
   heap_free_history(&history);
   return out_close(file);
}
