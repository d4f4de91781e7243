// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the kernel's page map which pages of a process have contents.

#pragma once

#include "image/model/image.h"

typedef enum {
   PAGE_UNUSED,    // never touched, or only read, or a guard
   PAGE_OWN,       // in memory, and no other process has it
   PAGE_INHERITED, // in memory, and shared with a forked process until one of them writes to it
   PAGE_OF_FILE,   // in memory, and part of a file or of shared memory
   PAGE_IN_SWAP,
} PageKind;

typedef void (*PageVisitor)(Addr start, Addr end, PageKind kind, void* context);

// Visits each run of used pages of one kind, in order. `map` is an open `pagemap` file. False if it cannot be
// read.
Bool page_map_visit(Int map, SizeT page_size, Range range, PageVisitor visit, void* context);
