// SPDX-License-Identifier: GPL-2.0-or-later
// Matches texts against patterns.

#pragma once

#include "core/support/text.h"

// In the pattern, * is any text, ? is any character, % is a word of letters, digits, _ and -, and {a,b} is a
// choice. Its braces must be balanced, and it has no commas outside them.
Bool pattern_matches(const HChar* pattern, const HChar* text);

// A user's pattern, in which only * and ? are special.
Bool wildcard_matches(const HChar* pattern, const HChar* text);
