// SPDX-License-Identifier: GPL-2.0-or-later
// Writes users' text so that it cannot break a line-based format.

#pragma once

#include "output/out_file.h"

// The text stays on one line and is valid UTF-8. `hash` stands in for each '#'.
void out_one_line(OutFile* file, const HChar* text, const HChar* hash);

// The program and its arguments, in the same way.
void out_command(OutFile* file, const HChar* hash);

// The length of the valid UTF-8 character that starts the text, or 0.
UInt utf8_length(const HChar* text);
