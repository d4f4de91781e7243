// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the interior pointers that well-known layouts keep instead of a block's start.

#pragma once

#include "scanning/block_index.h"

// A pointer into a block.
typedef struct {
   const Block* block;
   SizeT offset;
   Addr source; // where the pointer is kept, or 0 for a register
} Reference;

// The first heuristic in the set that explains the pointer, or HEURISTIC_NONE. The pointer may have a tag.
Heuristic heuristic_for(const Block* block, UWord pointer, Addr source, UInt heuristics);

const HChar* heuristic_name(Heuristic heuristic);

// Whether the value looks like a pointer to a C++ table of virtual functions.
Bool looks_like_vtable(Addr value);
