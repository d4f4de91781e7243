// SPDX-License-Identifier: GPL-2.0-or-later
// Short texts that name holders. All results are interned.

#pragma once

#include "core/stacks/frames.h"
#include "core/support/short_names.h"

// One line of bounded length, whatever the arguments hold.
const HChar* label_format(Names* names, const HChar* format, ...) LIKE_PRINTF(2);

const HChar* label_demangle(Symbols* symbols, const HChar* symbol);

const HChar* label_file_name(Names* names, const HChar* path);

// The text followed by " (in libssl.so.3)", unless the object is the program itself or NULL.
const HChar* label_in_object(Symbols* symbols, const HChar* text, const HChar* path);

// Mixes a text or a number into an identity.
ULong identity_with_text(ULong identity, const HChar* text);

ALWAYS_INLINE ULong identity_with_number(ULong identity, ULong number)
{
   ULong mixed = ((identity << 23 | identity >> 41) + number + 1) * 0x9E3779B97F4A7C15ULL;
   return mixed ^ mixed >> 31;
}
