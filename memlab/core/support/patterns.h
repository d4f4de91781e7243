// SPDX-License-Identifier: GPL-2.0-or-later
// Matches texts against patterns.

#pragma once

#include "platform/host.h"

static inline Bool text_starts_with(const HChar* text, const HChar* prefix)
{
   return VG_(strncmp)(text, prefix, VG_(strlen)(prefix)) == 0;
}

// In the pattern, * is any text, ? is any character, % is a word of letters, digits, _ and -, and {a,b} is a
// choice. Its braces must be balanced, and it has no commas outside them.
Bool pattern_matches(const HChar* pattern, const HChar* text);
