// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `memlab run` what became of each of the run's files, through a socket that all its processes share.

#pragma once

#include "core/base.h"

// A message is one of these letters, and then a path or a place in the code.
typedef enum {
   FILE_WRITTEN = 'w',
   FILE_IS_PROFILE = 'p',
   FILE_FAILED = 'f',
   DIED_OF_AVX_512 = 'v',
   DIED_OF_UNKNOWN_INSTRUCTION = 'i',
} FileNews;

// The command's report will show the leaks of each profile that it hears of, so the log need not.
extern Bool file_list_reports_leaks;

void file_list_note(FileNews news, const HChar* text);
