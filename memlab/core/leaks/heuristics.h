// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the interior pointers that well-known layouts keep instead of a block's start.

#pragma once

#include "core/view.h"

typedef struct {
   const View* view;
   const Block* block;
   SizeT offset; // how far into the block it points
   Addr source;  // where the pointer is kept, or 0 for a register
} InteriorPointer;

// The first heuristic in the set that explains the pointer, or HEURISTIC_NONE. The pointer may have a tag.
Heuristic heuristic_for(const View* view, const Block* block, UWord pointer, Addr source, UInt heuristics);

const HChar* heuristic_name(Heuristic heuristic);

// A thread points this far into glibc's table of its variables.
enum { TLS_TABLE_OFFSET = 2 * sizeof(Addr) };

Bool heuristic_fits_table_of_tls(SizeT size, UWord first_word);
