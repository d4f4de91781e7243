// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#pragma once

#include "files/claims.h"
#include "output/out_file.h"
#include "setup/options.h"

// Before the program starts: makes this one of the run's files, and claims a name for it. A file that the
// user named and that cannot be written is refused. Its %q{VAR} keep the values that they have now.
void out_check(OutputOption* output);

// Whether the name has a percent sign with this letter, such as 'p'.
Bool out_name_uses(const OutputOption* output, HChar letter);

// This process's own name for one of the run's files. NULL if it is relative to a folder that is gone.
const HChar* out_path(const OutputOption* output);

// These give NULL after saying why, if the file cannot be made. A stream takes no suffix.
OutFile* out_open(const OutputOption* output);
OutFile* out_open_suffixed(const OutputOption* output, const HChar* suffix);

// Before an exec that Valgrind follows. From now on, out_open adds ".exec1" or the like.
void out_names_leave_to_next_program(void);

// In a forked child, which claims its names when it first needs them.
void out_names_restart(void);
