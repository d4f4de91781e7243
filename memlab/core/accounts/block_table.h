// SPDX-License-Identifier: GPL-2.0-or-later
// The live blocks of a heap whose memory is not memlab's own, by address or by handle.
//
// A table only remembers blocks. Its user must also enter each change in the ledger. Leak searches and
// reports find the table through its heap.

#pragma once

#include "core/accounts/former_blocks.h"
#include "core/accounts/ledger.h"

typedef enum {
   // The keys are addresses. The blocks of the heap named malloc are part of the main leak search, and any
   // other heap gets a search of its own.
   TABLE_OF_POINTERS,
   // The same, but a pointer to anywhere inside holds a block, and only those of FAMILY_CUSTOM can be lost.
   TABLE_OF_MAPPINGS,
   TABLE_OF_HANDLES, // the keys are not addresses, so every live block counts as never released
} TableKind;

// A user's record may start with one of these and be longer.
typedef struct TableBlock {
   struct TableBlock* same_bucket;
   UWord start;
   SizeT size;
   Site* site;
} TableBlock;

typedef struct BlockTable {
   TableBlock** buckets;
   UWord bucket_mask;
   UInt bucket_bits;
   UInt alignment_bits;
   SizeT count;
   TableBlock* spare;
   SizeT record_size;
   Heap* heap;
   TableKind kind;

   // Words that a pool's search must not take for pointers.
   FormerBlocks former;
   WordMap arena_pointers; // from a word's address to its value
   UInt n_searches_of_globals;

   // If this is set, the table's search tells it whether each block is definitely lost.
   void (*on_verdict)(TableBlock* block, Bool is_lost);
} BlockTable;

typedef VECTOR(TableBlock*) TableBlocks;

// A heap has at most one table.
void block_table_start(Ledger* ledger, BlockTable* table, Heap* heap, TableKind kind, SizeT record_size);

// The table of the program's own malloc, or NULL where the host serves the blocks itself.
static inline BlockTable* block_table_of_malloc(const Ledger* ledger)
{
   return ledger->heap_of_malloc->table;
}

// All its blocks, in no order. Free the list.
TableBlocks block_table_list(const BlockTable* table);

// The same by address.
TableBlocks block_table_sorted(const BlockTable* table);

// Blocks that are close in memory get buckets that are close in the table. So they do not collide with each
// other, and their buckets stay in the cache.
ALWAYS_INLINE TableBlock** block_table_bucket(const BlockTable* table, UWord start)
{
   UWord step = start >> table->alignment_bits;
   return &table->buckets[(step + hash_word(step >> table->bucket_bits)) & table->bucket_mask];
}

// The first block with this start, from `block` on in its bucket. Blocks may share a start.
ALWAYS_INLINE TableBlock* block_table_match(TableBlock* block, UWord start)
{
   while (block && block->start != start)
      block = block->same_bucket;
   return block;
}

ALWAYS_INLINE TableBlock* block_table_find(const BlockTable* table, UWord start)
{
   return block_table_match(*block_table_bucket(table, start), start);
}

void block_table_make_room(BlockTable* table);

// The record stays where it is until it is removed. Its size and site may be changed.
ALWAYS_INLINE TableBlock* block_table_add(BlockTable* table, UWord start, SizeT size, Site* site)
{
   if (UNLIKELY(!table->spare))
      block_table_make_room(table);
   TableBlock* block = table->spare;
   TableBlock** bucket = block_table_bucket(table, start);
   table->spare = block->same_bucket;
   *block = (TableBlock){*bucket, start, size, site};
   *bucket = block;
   table->count++;
   return block;
}

ALWAYS_INLINE void block_table_remove(BlockTable* table, TableBlock* block)
{
   TableBlock** link = block_table_bucket(table, block->start);
   while (*link != block)
      link = &(*link)->same_bucket;
   *link = block->same_bucket;
   block->same_bucket = table->spare;
   table->spare = block;
   table->count--;
}

ALWAYS_INLINE BlockAccount table_block_account(const TableBlock* block)
{
   return block_account(block->site, block->start, block->size);
}
