// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the function names that users write with symbols.

#pragma once

#include "platform/host.h"

// Those of a demangled name that count, without spaces. A pattern and a symbol are both brought to this form.
typedef struct {
   HChar* qualified;  // without return type, ABI tags and anonymous namespaces
   HChar* plain;      // without template arguments too
   HChar* parameters; // with their brackets, or NULL
} NameParts;

NameParts name_parts_of(const HChar* name);
void name_parts_free(NameParts* parts);

// The part after the last "::".
const HChar* name_parts_last(const NameParts* parts);

// `*` and `?` in the pattern are wildcards, except among its parameters.
Bool name_parts_match(const NameParts* pattern, const NameParts* name);

#define NAME_IS_FAR (~0U)

// How unlike the name is to what the user may have meant, or NAME_IS_FAR.
UInt name_parts_distance(const NameParts* pattern, const NameParts* name);

// Whether a symbol, from its first '.' on, is that of a compiler's variant with other arguments or a part of
// the work, such as ".constprop.0".
Bool name_suffix_is_variant(const HChar* suffix);
