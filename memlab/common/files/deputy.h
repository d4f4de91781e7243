// SPDX-License-Identifier: GPL-2.0-or-later
// The deputy is a small process that keeps the rights and the view of the file system which the program had
// at its start. It makes this run's files once the program can no longer do so, and no other files. It also
// starts the analyser from then on.

#pragma once

#include "common/files/operations.h"

typedef struct {
   void (*let_go_of_memory)(void);     // the program's, of which the deputy has a copy at first
   void (*start_analyser)(Int socket); // as the deputy's child, which reads and writes the socket
   void (*start_helper)(Int socket);   // the same for a job of the host's own. May be NULL
   Descriptors kept;                   // it holds these for as long as it lives
   Bool withholds_folders;             // later claims then go without locks
} DeputyHost;

// Call it before the program gives up rights, or changes what paths mean. It does nothing if there is one.
void deputy_start(const DeputyHost* host);

// Before an exec that is not followed. A deputy that is our own child would send the next program a SIGCHLD.
void deputy_dismiss(void);

// The program may have lost sight of the analyser's file, or the right to start a process.
Bool deputy_start_analyser(Int socket);
Bool deputy_start_helper(Int socket);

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

// Whether an orphan of this process would become its child again.
Bool process_adopts_orphans(void);
