// SPDX-License-Identifier: GPL-2.0-or-later
// Interned strings. Equal texts share one copy, so they can be compared by address. The copies are never
// freed.

#pragma once

#include "core/support/word_map.h"

// A zeroed one is empty.
typedef struct {
   WordMap by_hash;
   UInt count;
} Names;

const HChar* names_intern(Names* names, const HChar* text);

// A small number, counted from 1, that is unique to an interned name.
UInt name_number(const HChar* interned);
