// SPDX-License-Identifier: GPL-2.0-or-later
// Reads this process's memory without the risk of a fault.

#pragma once

#include "image/unwinding/step.h"

enum { SMALLEST_PAGE = 4096, N_TESTED_PAGES = 8 };

// It trusts the pages that it has tested, so keep it only for one walk.
typedef struct {
   Unwinder unwinder;
   Addr safe_start, safe_end;
   Addr tested[N_TESTED_PAGES];
} OwnMemory;

// The range may be empty. What lies in it is read with no test.
void own_memory_open(OwnMemory* memory, Addr safe_start, Addr safe_end);

Bool own_memory_has_page(OwnMemory* memory, Addr address);
