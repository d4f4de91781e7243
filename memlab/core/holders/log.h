// SPDX-License-Identifier: GPL-2.0-or-later
// The log's sections on holders, lost cycles and interior pointers.

#pragma once

#include "core/holders/result.h"

typedef struct {
   UInt limit;              // on the entries of each section
   Bool shows_small_heap;   // has holders even if little is live
   Bool shows_small_shares; // has entries that are a small part of what is live
   UInt shown_kinds;        // the set of LeakKind whose cycles and interior pointers are shown
} HolderStyle;

void holders_print(const Holders* holders, const HolderStyle* style);
