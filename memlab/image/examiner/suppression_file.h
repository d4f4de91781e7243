// SPDX-License-Identifier: GPL-2.0-or-later
// Reads suppression files in Valgrind's format.

#pragma once

#include "core/leaks/suppressions.h"

typedef enum { MATCH_FUNCTION, MATCH_OBJECT, MATCH_SOURCE, MATCH_ANY_FRAMES } FrameMatch;

typedef struct {
   FrameMatch match;
   const HChar* pattern;
   UInt line; // of a source; or 0 for any
} FramePattern;

typedef struct {
   const HChar* name;
   const HChar* file;
   UInt line;
   VECTOR(FramePattern) frames;
   LeakEntry leak;
   UInt n_uses;
} Suppression;

typedef VECTOR(Suppression) Suppressions;

// Adds the entries about leaks, which keep pointers into the text. False after a message in the log.
Bool suppression_file_parse(Suppressions* entries, const HChar* file, HChar* text);
