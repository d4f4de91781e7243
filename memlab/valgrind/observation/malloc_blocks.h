// SPDX-License-Identifier: GPL-2.0-or-later
// The live blocks of the program's own allocator.

#pragma once

#include "capture/stacks.h"
#include "heap/accounts.h"
#include "heap/hidden.h"
#include "observation/arenas.h"

typedef struct {
   TableBlock block;
   ThreadId resized_by; // while a realloc of it runs
   // Bytes beyond its size that the allocator has told the program about, as malloc_usable_size does. They
   // count in no total, but the program may keep pointers there.
   UInt spare;
} MallocBlock;

extern BlockTable malloc_blocks;

void malloc_blocks_start(void);

ALWAYS_INLINE MallocBlock* malloc_blocks_find(Addr start)
{
   return (MallocBlock*)block_table_find(&malloc_blocks, start);
}

// Takes the block out of the table, but not out of the accounts.
ALWAYS_INLINE void malloc_blocks_forget(TableBlock* block)
{
   if (UNLIKELY(block->size >= STACKS_MIN_SIZE))
      stacks_forget(block->start, block->start + block->size);
   if (UNLIKELY(hidden_any()))
      hidden_forget_mapping(block->start, block->start + block->size);
   if (UNLIKELY(arenas_by_block.count))
      arenas_move_block(block->start, NULL);
   block_table_remove(&malloc_blocks, block);
}

ALWAYS_INLINE void malloc_blocks_release(TableBlock* block)
{
   BlockAccount account = table_block_account(block);
   heap_remove_block(&ledger, &account);
   malloc_blocks_forget(block);
}

// The allocator has told the program that it may use so many bytes of the block.
void malloc_blocks_grant(MallocBlock* block, SizeT usable, Bool clears);

// The allocator has told the program what any request for this size gets, as nallocx does.
void malloc_blocks_promise(SizeT size, UInt log_alignment, SizeT usable);
UInt malloc_blocks_promised_spare(SizeT size, UInt log_alignment);

// How far beyond its end a leak search must read the block that starts here. 0 for any other kind of block.
SizeT malloc_blocks_spare(Addr start, const Site* site);
