// SPDX-License-Identifier: GPL-2.0-or-later
// The live blocks of an image, as the recorder's table or a walk of the allocator gives them.

#pragma once

#include "image/model/image.h"

typedef struct {
   Addr start;
   ULong size : 40;
   ULong site : 24; // its id in the ledger, or NO_SITE
} LiveBlock;

// For a block whose allocation nobody saw.
enum { NO_SITE = (1 << 24) - 1 };

typedef struct {
   VECTOR(LiveBlock) blocks; // in order of address
   // The allocator's heaps and tables, in order of address. Outside the blocks, no word there is a root.
   Ranges allocator_memory;
   Bool has_rounded_sizes; // they are what the allocator gave, and not what the program asked for
} LiveBlocks;
