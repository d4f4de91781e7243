// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which functions of each loaded object are the allocator, and hooks them.

#pragma once

#include "capture/entry_points.h"
#include "capture/objects.h"

typedef struct {
   Bool found_allocator;
   Bool is_static;
   Bool has_vendor_allocator; // such as jemalloc, whose other functions may still hand out blocks
   Bool families_are_known;   // false where new may really be malloc, so that no mismatch can be judged
   Bool realloc_keeps_empty;  // as in musl, where realloc(p, 0) gives a block

   // If set before the program is loaded, it gets each allocator function, and none is replaced.
   void (*hook_instead)(const FunctionSymbol* symbol, const EntryPoint* entry, Bool is_in_vendor_library);
} Interception;

extern Interception interception;

void interception_start(void);

// False if the main heap's zeros mean "unknown".
Bool interception_saw_the_heap(void);
