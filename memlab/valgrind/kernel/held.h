// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that are not in the program's memory or registers: the kernel keeps them, or a fork left them
// behind.

#pragma once

#include "platform/system.h"
#include "setup/options.h"

typedef struct {
   Heuristic rule;    // which makes it count
   const HChar* what; // for people, such as "epoll data"
   UInt thread;       // from 1, or 0 if it is no thread's
} Keeper;

typedef void (*HeldVisitor)(const Keeper* keeper, UWord value);

// Visits the pointers that count under this set of heuristics.
void held_for_each(UInt heuristics, HeldVisitor visit);

// Adds the memory where the kernel has left pointers that it has since given back.
void held_collect_spent(UInt heuristics, RangeMap* spent);

// Copies an argument of a system call. False if the program has passed a bad address.
Bool held_read(Addr address, void* copy, SizeT size);
