// SPDX-License-Identifier: GPL-2.0-or-later
// Lays the blocks of a table over a view, for that table's own leak search.
//
// A pool's blocks lie inside malloc's blocks or inside the roots. The overlay cuts them out of the memory
// around them, so that their contents count only once something points to them.

#pragma once

#include "core/accounts/block_table.h"
#include "core/view.h"

// Its blocks get the ids that follow the view's.
typedef struct {
   const View* view;
   const BlockTable* table;
   TableBlocks blocks; // by address, and at least one
} Overlay;

// These two are about the table's blocks alone.
Bool overlay_find(const Overlay* overlay, Addr address, Block* block);
Block overlay_get(const Overlay* overlay, BlockId id);

// The block may be the table's or the view's.
void overlay_scan(const Overlay* overlay, const Block* block, SpanVisitor visit, void* context);
void overlay_scan_roots(const Overlay* overlay, SpanVisitor visit, void* context);

// A pool's pointer to its arena has the same value as a pointer to the first block there. It leads only to
// the arena.
static inline Bool overlay_is_arena_pointer(const Overlay* overlay, Addr address, UWord value)
{
   return word_map_get(&overlay->table->arena_pointers, address) == value;
}
