// SPDX-License-Identifier: GPL-2.0-or-later
// The event log's file. Unlike the other outputs it grows under its final name, a whole line at a time.

#pragma once

#include "output/out_name.h"

// Gives NULL after saying why. A forked child passes its copy of the parent's file, which stays the parent's.
OutFile* log_file_open(const OutputOption* output, const OutFile* parents);

// False once writing has failed, which is said once.
Bool log_file_flush(OutFile* file);
