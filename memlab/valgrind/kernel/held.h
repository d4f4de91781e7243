// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that are not in the program's memory or registers: the kernel keeps them, or a fork left them
// behind.

#pragma once

#include "core/view.h"
#include "platform/system.h"
#include "setup/options.h"

typedef void (*HeldVisitor)(const Keeper* keeper, UWord value);

// Visits the pointers that count under this set of heuristics.
void held_for_each(UInt heuristics, HeldVisitor visit);

// Adds the memory where the kernel has left pointers that it has since given back.
void held_collect_spent(UInt heuristics, RangeMap* spent);
