// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the counts of files across exec, in an option among those that the core starts Valgrind again with.

#include "output/files_written.h"

#include "pub_tool_clientstate.h"

enum { N_COUNTS = sizeof(FilesWritten) / sizeof(UInt) };

typedef union {
   FilesWritten named;
   UInt in_order[N_COUNTS];
} Counts;

FilesWritten files_written;

const HChar* files_written_parse(const HChar* text, void* counts)
{
   Counts parsed;
   for (UInt i = 0; i < N_COUNTS; i++)
      if (!VG_(parse_UInt)(&text, &parsed.in_order[i]) || *text++ != (i + 1 < N_COUNTS ? ',' : '\0'))
         return "the counts that memlab passes on at exec";
   *(FilesWritten*)counts = parsed.named;
   return NULL;
}

// An earlier exec, or one that failed, has left it at the end.
static void remove_option(void)
{
   Word last = VG_(sizeXA)(VG_(args_for_valgrind)) - 1;
   const HChar* argument = last >= 0 ? *(const HChar**)VG_(indexXA)(VG_(args_for_valgrind), last) : "";
   if (VG_(strncmp)(argument, FILES_WRITTEN_OPTION "=", sizeof FILES_WRITTEN_OPTION) == 0)
      VG_(dropTailXA)(VG_(args_for_valgrind), 1);
}

void files_written_pass_on(void)
{
   static HChar option[sizeof FILES_WRITTEN_OPTION + N_COUNTS * sizeof "4294967295"];
   remove_option();
   Counts counts = {files_written};
   counts.named.is_after_exec = True;
   UInt length = VG_(sprintf)(option, FILES_WRITTEN_OPTION);
   for (UInt i = 0; i < N_COUNTS; i++)
      length += VG_(sprintf)(option + length, "%c%u", i ? ',' : '=', counts.in_order[i]);
   VG_(addToXA)(VG_(args_for_valgrind), &(HChar*){option});
}

void files_written_restart(void)
{
   files_written = (FilesWritten){.is_child = True};
}
