// SPDX-License-Identifier: GPL-2.0-or-later
// The table of the program's own allocator, and the spare bytes at the ends of its blocks.

#include "observation/malloc_blocks.h"

#include "observation/stale_words.h"
#include "scanning/scanning.h"

BlockTable malloc_blocks;

static Heap second_heap;
static PairMap promised_spare; // by size and alignment
static Bool any_has_spare;

void malloc_blocks_start(void)
{
   if (options.pages_as_heap)
      heap_start(&ledger, &second_heap, "malloc");
   block_table_start(&ledger, &malloc_blocks, options.pages_as_heap ? &second_heap : &ledger.main_heap,
      TABLE_OF_POINTERS, sizeof(MallocBlock));
   program_allocator.spare_bytes = malloc_blocks_spare;
   // glibc's blocks are at least this far apart, and a denser table misses the cache less often.
   malloc_blocks.alignment_bits = __builtin_ctzl(4 * sizeof(Addr));
}

static UInt spare_of(SizeT size, SizeT usable)
{
   return usable > size ? MIN_OF(usable - size, ~0U) : 0;
}

void malloc_blocks_grant(MallocBlock* block, SizeT usable, Bool clears)
{
   UInt spare = spare_of(block->block.size, usable);
   Addr end = block->block.start + block->block.size;
   if (clears && spare > block->spare)
      stale_words_clear(end + block->spare, end + spare);
   block->spare = spare;
   any_has_spare = True;
}

void malloc_blocks_promise(SizeT size, UInt log_alignment, SizeT usable)
{
   if (usable > size) {
      *pair_map_slot(&promised_spare, size, log_alignment) = spare_of(size, usable);
      any_has_spare = True;
   }
}

UInt malloc_blocks_promised_spare(SizeT size, UInt log_alignment)
{
   return pair_map_get(&promised_spare, size, log_alignment);
}

SizeT malloc_blocks_spare(Addr start, const Site* site)
{
   const MallocBlock* block = any_has_spare ? malloc_blocks_find(start) : NULL;
   if (!block || block->block.site != site)
      return 0;
   // The program may have asked about the size only after it had the block.
   return MAX_OF(block->spare, malloc_blocks_promised_spare(block->block.size, 0));
}
