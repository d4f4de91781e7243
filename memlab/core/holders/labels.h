// SPDX-License-Identifier: GPL-2.0-or-later
// Short texts that name holders. All results are interned.

#pragma once

#include "platform/host.h"

// One line of bounded length, whatever the arguments hold.
const HChar* label_format(const HChar* format, ...) PRINTF_CHECK(1, 2);

const HChar* label_demangle(const HChar* symbol);

// A C++ name without its parameters and its result, and without template arguments if they are long.
const HChar* label_shorten(const HChar* name);

const HChar* label_file_name(const HChar* path);

// The text followed by " (in libssl.so.3)", unless the object is the program itself or NULL.
const HChar* label_in_object(const HChar* text, const HChar* path);

// Mixes a text or a number into an identity.
ULong identity_with_text(ULong identity, const HChar* text);
ULong identity_with_number(ULong identity, ULong number);
