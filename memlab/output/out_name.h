// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#pragma once

#include "options.h"
#include "output/out_file.h"

// Before the run's first program starts: refuses a file that the user named and that cannot be written.
// Its %q{VAR} keep the values that they have now.
void out_check(OutputOption* output);

// Whether the name has a percent sign with this letter, such as 'p'.
Bool out_name_uses(const OutputOption* output, HChar letter);

// Whether this process descends from another under memlab, which gets the same name.
Bool out_name_is_parents(const OutputOption* output);

// Expands %p and %n. Gives the name, to be freed with VG_(free); or NULL after saying why.
HChar* out_expand(const OutputOption* output);

// Puts more at the end of such a name, which may move.
HChar* out_name_append(HChar* path, const HChar* format, ...) PRINTF_CHECK(2, 3);

// Gives NULL after saying why, if the file cannot be made.
OutFile* out_open(const OutputOption* output);
