// SPDX-License-Identifier: GPL-2.0-or-later
// Where the log goes: a file, or what the program had as its standard error at the start.

#pragma once

#include "common/system/descriptors.h"

typedef struct {
   Int fd;
   Int pipe_name; // a descriptor that only names the pipe, once we have let go of it
} LogDescriptors;

extern LogDescriptors log_descriptors;

// Before the program starts. A descriptor that an earlier program has handed on stays in use.
void log_start(void);
void log_in_forked_child(void);
void log_silence(void);

// Whether the log is a pipe that the program had too, and whose reader may be waiting for its end.
Bool log_holds_pipe(void);

// Call it now and then while that is so. It lets go of the pipe once the program has been without it for a
// whole interval. Many programs close it just before they exit, and their log must still arrive.
void log_watch_pipe(Int program_folder);
