// SPDX-License-Identifier: GPL-2.0-or-later
// The log's sections on holders, lost cycles and interior pointers.

#pragma once

#include "holders/result.h"

// At most `limit` of each. Unless `shows_small`, holders of little memory are left out.
void holders_print(const Holders* holders, UInt limit, Bool shows_small);
