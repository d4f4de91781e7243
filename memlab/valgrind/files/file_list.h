// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `memlab run` what became of each of the run's files, through a socket that all its processes share.

#pragma once

#include "platform/host.h"

// A message is one of these letters and then the path.
typedef enum { FILE_WRITTEN = 'w', FILE_IS_PROFILE = 'p', FILE_FAILED = 'f' } FileNews;

void file_list_note(FileNews news, const HChar* path);
