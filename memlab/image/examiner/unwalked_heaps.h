// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an allocator's memory from the program's where no walker knows the allocator.

#pragma once

#include "image/model/live_blocks.h"

// Whether the file has the name of jemalloc, tcmalloc or mimalloc.
Bool allocator_is_library(const HChar* name);

// Adds only what is surely the allocator's to `allocator_memory`, and the stale words of its static data to
// `dead`.
void unwalked_heaps_find(const Image* image, LiveBlocks* live, Ranges* dead);
