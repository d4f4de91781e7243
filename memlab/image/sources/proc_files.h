// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the text files of /proc.

#pragma once

#include "core/support/text.h"

// `folder` is a descriptor, or AT_FDCWD. Gives a descriptor, or the negated error number.
Int proc_open(Int folder, const HChar* name);

// The whole file and a 0 after it, or NULL. Free it with host_free. `length` may be NULL.
HChar* proc_read(Int folder, const HChar* name, SizeT* length);

// What follows `key` and the blanks after it, in the first line that starts with `key`. Or NULL.
const HChar* proc_field(const HChar* text, const HChar* key);

// Reads a number in base 10 or 16, and moves `text` past it.
ULong proc_number(const HChar** text, UInt base);

// The decimal number in such a line, or 0.
ULong proc_number_field(const HChar* text, const HChar* key);

// A field of a `status` file such as "SigPnd:", or 0 if it is missing.
ULong proc_signal_set(const HChar* status, const HChar* key);
