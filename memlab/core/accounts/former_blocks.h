// SPDX-License-Identifier: GPL-2.0-or-later
// Memory that was a pool's block and has been freed. The pointers left in it would hide leaks.
//
// Each such word is marked. The mark stays when the pool hands the word out again. That does no harm, because
// a live block is scanned whatever its marks.

#pragma once

#include "core/support/word_map.h"

// A zeroed one is empty.
typedef struct {
   WordMap pages; // from a page's number, plus 1, to a bit for each of its words
} FormerBlocks;

void former_blocks_add(FormerBlocks* former, Addr start, SizeT size);

// Removes the marks, for memory that is no longer the pool's.
void former_blocks_forget(FormerBlocks* former, Addr start, SizeT size);

Bool former_blocks_include(const FormerBlocks* former, Addr address);

// Visits the parts of a word-aligned range that are not marked.
void former_blocks_skip(const FormerBlocks* former, Addr start, Addr end, RangeVisitor visit, void* context);
