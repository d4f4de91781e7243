// SPDX-License-Identifier: GPL-2.0-or-later
// The last lines of the log: the peak, and each file written with the command that shows it.

#pragma once

#include "platform/host.h"

// `path` comes from out_close, and may be NULL.
void closing_note_file(HChar* path, const HChar* viewer);

void closing_print(void);
