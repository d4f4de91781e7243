// SPDX-License-Identifier: GPL-2.0-or-later
// How many files of each kind this process has written. The counts outlast exec, which keeps the process id
// and so the names: the new program numbers its files on from there.

#pragma once

#include "platform/host.h"

// Only memlab gives this option, to itself.
#define FILES_WRITTEN_OPTION "--files-before-exec"

typedef struct {
   UInt checkpoints;
   UInt massif_checkpoint; // the number of the one that refreshed the massif file last, or 0
   UInt event_logs;
   UInt call_graph_dumps;
   UInt last_heap_dump;   // its number, or 0
   UInt sequence_numbers; // given to a %n
   UInt is_child;         // a name without %p is an ancestor's
   UInt is_after_exec;
} FilesWritten;

extern FilesWritten files_written;

// The parser of the option.
const HChar* files_written_parse(const HChar* text, void* counts);

// Before exec. It has no effect unless Valgrind follows.
void files_written_pass_on(void);

// In a forked child.
void files_written_restart(void);
