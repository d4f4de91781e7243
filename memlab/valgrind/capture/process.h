// SPDX-License-Identifier: GPL-2.0-or-later
// Who this process is and how it ended, as its system calls tell.

#pragma once

#include "platform/host.h"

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
   Int parent_pid;
   ULong started_ms;
   const HChar* rank; // in an MPI job
} Process;

extern Process process;

void process_register(void);
void process_start(void);

// Whether it has asked to exit. Some of its code may still run, to free the C library's blocks.
Bool process_is_exiting(void);

// At exit.
Ending process_ending(void);
