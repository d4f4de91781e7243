// SPDX-License-Identifier: GPL-2.0-or-later
// Who a process is and how its recording ended, as the files tell it. The host fills these in.

#pragma once

#include "core/support/text.h"

typedef enum {
   ENDING_EXIT,
   ENDING_SIGNAL,
   ENDING_CHECKPOINT,
   ENDING_HEAP_LIMIT,
   ENDING_EXEC,
   ENDING_UNFINISHED
} EndingKind;

typedef struct {
   EndingKind kind;
   Int number; // the status, the signal, or the checkpoint's place in its series (0 outside it)
   const HChar* trigger;
   const HChar* label; // may be NULL
   ULong limit;
} Ending;

enum { PROCESS_ID_SIZE = 48 };

typedef struct {
   HChar id[PROCESS_ID_SIZE];
   HChar forked_from[PROCESS_ID_SIZE]; // empty unless this is a forked child
   Int pid, parent_pid;
   ULong started_ms;
   const HChar* rank; // in an MPI job, or NULL
   const HChar* host;
   const HChar* directory;
   Texts command;        // the program and its arguments
   Texts options;        // memlab's, as they were typed
   const HChar* creator; // the name and version of what records it
} Process;
