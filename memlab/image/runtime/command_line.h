// SPDX-License-Identifier: GPL-2.0-or-later
// Reads memlab's options where there is no Valgrind, and has those that Valgrind's core would have read.

#pragma once

#include "common/options/options.h"

typedef enum { XTREE_NONE, XTREE_ALLOCS } XtreeKind;

typedef struct {
   Int verbosity;         // 1, less one for each -q
   OutputOption log_file; // its pattern is NULL unless one is given
   UInt log_fd;
   UInt error_exitcode;
   UInt num_callers;
   Bool show_below_main;
   Bool trace_children;
   Bool child_silent_after_fork;
   Bool has_socket; // --vgdb
   Texts suppressions;
   Bool default_suppressions;
   Bool gen_suppressions;
   Texts debug_folders;
   UInt xtree_memory; // XtreeKind
   Bool xtree_compress_strings;

   ULong sample;     // the mean number of bytes between two samples, or 0 for every block
   UInt cpu_profile; // samples in a second of a thread's CPU time, or 0
   Bool tracks_mmap;
} NativeOptions;

extern NativeOptions native_options;

// Splits a text into words as a shell would, with quotes and backslashes but no expansion. `source` names it
// in a refusal.
Texts command_line_split(const HChar* source, const HChar* text);

// Sets all defaults and reads the words. `tables` are the caller's own, and end with NULL. It refuses a bad
// option with option_refuse, which ends the process through `runtime.on_failure`. So does --help.
void command_line_read(const Texts* words, const Option* const* tables);
