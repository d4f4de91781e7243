// SPDX-License-Identifier: GPL-2.0-or-later
// The last lines of the log: the peak, and each file written with the command that shows it.

#pragma once

#include "core/accounts/sites.h"

// `path` comes from out_close, and may be NULL.
void closing_note_file(HChar* path, const HChar* viewer);

// The name is NULL for malloc's heap.
void closing_print_peak(const HChar* heap_name, Amount peak);
void closing_print_files(void);
