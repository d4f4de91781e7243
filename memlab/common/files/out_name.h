// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#pragma once

#include "common/files/claims.h"
#include "common/files/out_file.h"
#include "common/options/option_table.h"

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

// Before an exec that memlab follows. From now on, out_open adds ".exec1" or the like.
void out_names_leave_to_next_program(void);
void out_names_take_back(void); // the exec has failed

// Takes an earlier run's file of this name out of the way. It may come before out_check.
void out_hide_earlier(const OutputOption* output);

// The descriptors that hold this process's claims.
void out_names_visit_descriptors(DescriptorVisitor visit, void* context);

// In a forked child, which claims its names when it first needs them.
void out_names_restart(void);
