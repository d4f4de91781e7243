// SPDX-License-Identifier: GPL-2.0-or-later
// The event log's file. Unlike the other outputs it grows under its final name, a whole line at a time.

#pragma once

#include "output/out_name.h"

// Gives NULL after saying why; or silently in a child process, if the name leads to a stream.
OutFile* log_file_open(const OutputOption* output);

// False once writing has failed, which is said once.
Bool log_file_flush(OutFile* file);
