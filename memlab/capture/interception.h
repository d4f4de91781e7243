// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which functions of each loaded object are the allocator, and hooks them.

#pragma once

#include "heap/sites.h"

typedef struct {
   Bool found_allocator;
   Bool is_static;
   Bool
      has_vendor_allocator; // jemalloc, tcmalloc or mimalloc, whose other functions may still hand out blocks
   Bool families_are_known; // false where new may really be malloc, so that no mismatch can be judged
   Bool realloc_keeps_empty; // as in musl, where realloc(p, 0) gives a block
} Interception;

extern Interception interception;

void interception_start(void);

// False if the main heap's zeros mean "unknown".
Bool interception_saw_the_heap(void);

// Whether an allocator library made the site's blocks for itself. Their loss is not the program's.
Bool interception_is_vendors_own(const Site* site);
