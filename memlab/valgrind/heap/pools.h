// SPDX-License-Identifier: GPL-2.0-or-later
// Blocks that the program carves out itself and describes through Valgrind's client requests.

#pragma once

#include "heap/accounts.h"

typedef struct Pool {
   Addr handle;
   SizeT redzone;
   Bool is_meta;         // its chunks may hold further blocks
   Bool frees_inner;     // freeing a chunk frees the malloc-like blocks inside it
   struct _OSet* blocks; // NOLINT(bugprone-reserved-identifier): Valgrind's name
} Pool;

typedef struct {
   Addr start;
   ULong serial; // blocks may share a start; the newest is found first
   SizeT size;
   Site* site;
   Pool* pool;
   struct Loan* loan; // from the heap block around it
   Bool is_on_heap_block;
} CustomBlock;

typedef VECTOR(CustomBlock*) CustomBlocks;

// Holds the blocks of VALGRIND_MALLOCLIKE_BLOCK.
extern Pool malloclike_pool;

Pool* pools_find(Addr handle);
Pool* pools_create(Addr handle, SizeT redzone, Bool is_meta, Bool frees_inner);
void pools_rename(Pool* pool, Addr handle);
void pools_destroy(Pool* pool);

CustomBlock* pool_find_block(Pool* pool, Addr start);
void pool_add_block(Pool* pool, Addr start, SizeT size, SizeT redzone, Site* site);
void pool_free_block(CustomBlock* block, SizeT redzone);

// Gives the block another extent, under the same site.
void pool_move_block(CustomBlock* block, Addr start, SizeT size);

// Frees the chunks outside the range, and has `clip` move those that cross its edges.
void pool_trim(Pool* pool, Addr start, Addr end, void (*clip)(CustomBlock* block, Addr start, SizeT size));

// Marks memory that a custom block has given up.
void pool_hide(Addr start, Addr end);

// The site of the heap block that the chunk borrows its bytes from, or NULL.
const Site* pool_block_lender(const CustomBlock* block);

// All live custom blocks, in no order. Free the list.
CustomBlocks pools_all_blocks(void);

// Bytes of heap blocks that are charged to the pool chunks inside them instead.
extern ULong pools_borrowed_bytes;

// How many malloc-like blocks were made at the start of a heap block. A free of that address means them.
extern ULong pools_n_on_heap_blocks;

// Whether custom blocks may lie outside the allocator's regions.
extern Bool pools_were_used;

// For a heap block that is being freed or resized: gives the bytes that it had lent.
SizeT pools_cancel_loan(Addr heap_block);
