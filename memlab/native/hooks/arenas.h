// SPDX-License-Identifier: GPL-2.0-or-later
// The calls that free many blocks at once, and name none of them.

#pragma once

#include "image/model/live_blocks.h"
#include "native/hooks/vendor_hooks.h"

typedef struct {
   VECTOR(LiveBlock) blocks;
} DoomedBlocks;

// Whether the function is such a call, with some arguments.
Bool arenas_may_end_in(const Vendor* vendor, const EntryPoint* entry);

// In a stay, before the call. It takes the blocks out of the map, as their addresses may be reused at once.
DoomedBlocks arenas_before_call(const Vendor* vendor, const EntryPoint* entry, const UWord* arguments);

void arenas_after_call(DoomedBlocks* doomed, const EntryPoint* entry, UWord result);
