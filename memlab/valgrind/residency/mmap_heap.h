// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=mmap.

#pragma once

#include "capture/mapping_calls.h"

void mmap_heap_start(void);

// The allocator's own mappings are left out: their blocks are in the malloc heap.
void mmap_heap_apply(ThreadId tid, const MappingChange* change, Bool is_allocators);
