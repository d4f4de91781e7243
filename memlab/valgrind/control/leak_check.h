// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a leak search and reports it, for the exit, a client request or a monitor command.

#pragma once

#include "core/writers/xtree.h"
#include "errors/errors.h"

typedef struct {
   Bool shows_records;
   UInt shown_kinds;
   UInt error_kinds;
   UInt heuristics;
   DeltaMode delta;
   UInt max_records;               // the biggest so many are shown
   const OutputOption* xtree_file; // if set, the records go there instead
   Bool is_from_monitor;
} LeakCheckRequest;

// The records of the latest leak check that the user asked for.
extern LossRecords reported_records;
extern DeltaMode reported_delta;

// As the command line has it.
LeakCheckRequest leak_check_default_request(void);

// If this is set, it tells the xtree where a record's blocks were lost.
extern void (*leak_check_add_places)(
   const LossRecords* records, const LossRecord* record, LossPlaces* places);

// Gives the path of the xtree file if one was written, to be freed with VG_(free).
HChar* leak_check_run(ThreadId tid, const LeakCheckRequest* request);

// Searches without a word in the log, and leaves the history of the reported checks alone. Free the records.
LossRecords leak_check_silently(ThreadId tid);

// False, after saying why, if the program's blocks are not being seen.
Bool leak_check_is_possible(void);
