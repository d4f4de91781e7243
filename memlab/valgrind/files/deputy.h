// SPDX-License-Identifier: GPL-2.0-or-later
// The deputy is a small process that keeps the rights and the view of the file system which the program had
// at its start. It makes this run's files once the program can no longer do so, and no other files. It also
// starts the analyser from then on.

#pragma once

#include "files/operations.h"

// At the start, when the program before an exec may have left a deputy.
void deputy_resume(void);

// Starts the deputy if the program is about to give up rights, or to change what paths mean.
void deputy_before_syscall(UInt number, const UWord* arguments);

// Does it through the deputy if there is one and the file is the run's, and else directly.
FileOutcome file_do(FileAction action, const HChar* path, const HChar* new_path, DraftName draft);

static inline FileKind file_kind(const HChar* path)
{
   return file_do(FILE_INSPECT, path, NULL, (DraftName){0}).kind;
}

static inline void file_remove(const HChar* path)
{
   file_do(FILE_REMOVE, path, NULL, (DraftName){0});
}

// A link to the file stays a link.
static inline void file_rename(const HChar* path, const HChar* new_path)
{
   file_do(FILE_RENAME, path, new_path, (DraftName){0});
}
