// SPDX-License-Identifier: GPL-2.0-or-later
// What a process knows about its files. It outlasts exec, which keeps the process id and so the names: the
// new program goes on where the old one stopped.

#pragma once

#include "core/base.h"

// Only memlab gives this option, to itself.
#define HANDOVER_OPTION "--files-before-exec"

enum { MAX_RUN_FILES = 8 };

typedef struct {
   UInt checkpoints;
   UInt massif_checkpoint; // the number of the one that refreshed the massif file last, or 0
   UInt event_logs;
   UInt call_graph_dumps;
   UInt sequence_numbers;            // given to a %n
   UInt exec_reports;                // of the programs that this one replaced
   UInt name_choices[MAX_RUN_FILES]; // see claims.h
   UInt is_child;                    // a name without %p is an ancestor's
   UInt is_after_exec;
   Int deputy;    // a socket, or negative
   Int file_list; // the same
} Handover;

extern Handover handover;

// The parser of the option.
const HChar* handover_parse(const HChar* text, void* unused);

// Where the run's first program started, or NULL if that folder had been removed.
const HChar* handover_directory(void);

// The option for the next program, to be freed with host_free.
HChar* handover_option(const Handover* passed);

// In a forked child.
void handover_restart(void);
