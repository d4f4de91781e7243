// SPDX-License-Identifier: GPL-2.0-or-later
// The file of --event-log: its options, its name, and which lines a change of a block gives.

#pragma once

#include "common/events/lines.h"
#include "common/options/option_table.h"

typedef struct {
   OutputOption output;
   SizeFilter filter;
   OutFile* file;       // NULL before it is opened, and after a write has failed
   Bool is_yet_to_open; // opening empties the file, so the host chooses the moment

   // The host sets these.
   const Process* (*process)(void);
   void (*write_stack)(OutFile* file, UInt site); // with lines_write_stack
} EventLog;

extern EventLog event_log;
extern const Option event_log_options[];

// It refuses options that contradict each other.
Bool event_log_is_wanted(void);

void event_log_open(void);
void event_log_flush(void);

ALWAYS_INLINE Bool event_log_wants_size(SizeT size)
{
   return size >= event_log.filter.min && size <= event_log.filter.max;
}

// An allocation has no `old`, and a free has no `block`. Call lines_set_moment first. This opens the file if
// need be.
void event_log_write(const LoggedBlock* old, const LoggedBlock* block);

// In a forked child, which opens a file of its own only once it has an event, as most just exec. The caller
// closes the parent's descriptor.
void event_log_restart(void);
