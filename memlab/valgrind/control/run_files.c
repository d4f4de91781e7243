// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run: the native profile and the massif file.

#include "control/run_files.h"

#include "heap/accounts.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "output/reports.h"
#include "platform/internals_process.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

// The value in the last argument that is the option, also with a tool's name before it; or NULL.
static const HChar* early_value(const HChar* option)
{
   static const HChar* const starts[] = {"--", "--memlab:", "--memcheck:", "--massif:"};
   for (Word i = VG_(sizeXA)(VG_(args_for_valgrind)); i-- > 0;) {
      const HChar* argument = *(const HChar**)VG_(indexXA)(VG_(args_for_valgrind), i);
      for (UInt k = 0; k < COUNT_OF(starts); k++) {
         HChar start[64];
         UInt length = VG_(snprintf)(start, sizeof start, "%s%s=", starts[k], option + 2);
         if (VG_STREQN(length, argument, start))
            return argument + length;
      }
   }
   return NULL;
}

static void hide_earlier(const HChar* option)
{
   OutputOption output = {option, early_value(option)};
   if (output.pattern)
      out_hide_earlier(&output);
}

// If this run writes nothing, as when its program is missing, an earlier run's files must not pass for it.
void tool_before_program(void)
{
   if (VG_(args_the_exename) && VG_(get_startup_wd)() && !early_value(HANDOVER_OPTION)) {
      hide_earlier("--memlab-out-file");
      hide_earlier("--massif-out-file");
   }
}

HChar* run_files_write_profile(const ProfileContents* contents)
{
   OutFile* file = out_open(&options.profile_file);
   if (!file)
      return NULL;
   report_profile(file, contents);
   return out_close_profile(file);
}

HChar* run_files_write_massif(void)
{
   OutFile* file = out_open(&options.massif_file);
   if (!file)
      return NULL;
   report_massif(file);
   return out_close(file);
}
