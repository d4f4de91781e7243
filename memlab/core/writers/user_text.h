// SPDX-License-Identifier: GPL-2.0-or-later
// Writes users' text so that it cannot break a line-based format.

#pragma once

#include "core/support/text.h"
#include "core/writers/out.h"

// The text stays on one line and is valid UTF-8. `hash` stands in for each '#'.
void out_one_line(Out* out, const HChar* text, const HChar* hash);

// The program and its arguments, in the same way.
void out_command(Out* out, const Texts* command, const HChar* hash);

// The length of the valid UTF-8 character that starts the text, or 0.
UInt utf8_length(const HChar* text);
