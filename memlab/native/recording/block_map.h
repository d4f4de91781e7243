// SPDX-License-Identifier: GPL-2.0-or-later
// The site and the size of each live block, by address.
//
// Each KiB of addresses has a chain of nodes. A cell holds one block in 12 bytes. Where blocks lie close, a
// leaf has a word for every 32, 16 or 8 bytes, and no search is needed. A stretch gets a leaf only once that
// costs no more than 24 bytes a block.
//
// Nodes never move or go away, and only the thread that owns a block touches its entry. So nothing here takes
// a lock, and only the claim of a cell is an atomic operation.

#pragma once

#include "image/model/live_blocks.h"
#include "native/recording/state.h"

enum {
   STRETCH_BITS = 10,
   DIRECTORY_BITS = 26,
   N_DIRECTORY_BUCKETS = 4096,
   CHUNK_WORD_BITS = 18,
   LEAF_SIZE_BITS = 8,
   LEAF_SITE_SHIFT = 32 - SITE_BITS, // between the size and the site are bits 3 and 4 of the address
};

// A node's place in words, times 4, plus 0 for a cell or else 6 less the logarithm of a leaf's spacing. Every
// node starts with the handle of the next.
typedef UInt Handle;

typedef struct Directory {
   Addr number;
   struct Directory* same_bucket;
   Handle first[1 << (DIRECTORY_BITS - STRETCH_BITS)];
} Directory;

typedef struct {
   SizeT least_reach; // blocks start at least this far apart. hooks/ sets it, to 1 or more
   Directory* buckets[N_DIRECTORY_BUCKETS];
   UInt* chunks[1 << (30 - CHUNK_WORD_BITS)];
} BlockMap;

extern HIDDEN BlockMap block_map;

// Unused words of a chunk, from which one thread makes its nodes.
typedef struct {
   UInt next, end;
} NodeSupply;

typedef struct {
   UInt site_plus_1; // 0 if there is no such block
   SizeT size;
} MappedBlock;

void block_map_start(void);
void block_map_forget(void);

ALWAYS_INLINE Handle* block_map_chain(Addr start)
{
   Addr number = start >> DIRECTORY_BITS;
   Directory* directory = __atomic_load_n(&block_map.buckets[number % N_DIRECTORY_BUCKETS], __ATOMIC_ACQUIRE);
   while (LIKELY(directory) && UNLIKELY(directory->number != number))
      directory = directory->same_bucket;
   return LIKELY(directory) ? &directory->first[(start >> STRETCH_BITS) % COUNT_OF(directory->first)] : NULL;
}

ALWAYS_INLINE UInt* node_at(Handle handle)
{
   return block_map.chunks[handle >> (CHUNK_WORD_BITS + 2)] + (handle >> 2) % (1 << CHUNK_WORD_BITS);
}

ALWAYS_INLINE Bool is_leaf(Handle handle)
{
   return handle % 4 != 0;
}

ALWAYS_INLINE UInt leaf_shift(Handle handle)
{
   return 6 - handle % 4;
}

ALWAYS_INLINE UInt* leaf_word(Handle handle, Addr start)
{
   return node_at(handle) + 1 + (start % (1 << STRETCH_BITS) >> leaf_shift(handle));
}

// A word of a leaf belongs to the block that starts in its bytes and covers the last 8 of them.
ALWAYS_INLINE Bool leaf_suits(UInt shift, Addr start, SizeT size)
{
   return size < 1 << LEAF_SIZE_BITS && start % 8 == 0 &&
      (start & ((1U << shift) - 1)) + MAX_OF(size, block_map.least_reach) + 8 > 1U << shift;
}

ALWAYS_INLINE UInt leaf_entry(Addr start, SizeT size, UInt site)
{
   return (site + 1) << LEAF_SITE_SHIFT | (UInt)(start % 32) << (LEAF_SIZE_BITS - 3) | (UInt)size;
}

ALWAYS_INLINE Bool leaf_entry_is_of(UInt entry, Addr start)
{
   return entry != 0 && (entry >> (LEAF_SIZE_BITS - 3) & 24) == start % 32;
}

ALWAYS_INLINE MappedBlock block_of_leaf_entry(UInt entry)
{
   return (MappedBlock){entry >> LEAF_SITE_SHIFT, entry % (1 << LEAF_SIZE_BITS)};
}

// False if the block needs block_map_add.
ALWAYS_INLINE Bool block_map_add_quickly(Addr start, SizeT size, UInt site)
{
   const Handle* chain = block_map_chain(start);
   Handle first = LIKELY(chain) ? __atomic_load_n(chain, __ATOMIC_ACQUIRE) : 0;
   if (!is_leaf(first) || !leaf_suits(leaf_shift(first), start, size))
      return False;
   UInt* word = leaf_word(first, start);
   if (UNLIKELY(*word))
      return False;
   *word = leaf_entry(start, size, site);
   return True;
}

// False if there is no memory. `*displaced` is set if the map still had a block in this place, which must
// then have been freed unseen.
Bool block_map_add(NodeSupply* supply, Addr start, SizeT size, UInt site, MappedBlock* displaced);

MappedBlock block_map_take_from(Handle first, Addr start);

// Removes the block. It may run in a signal handler that has interrupted any of these functions.
ALWAYS_INLINE MappedBlock block_map_take(Addr start)
{
   const Handle* chain = block_map_chain(start);
   Handle first = LIKELY(chain) ? __atomic_load_n(chain, __ATOMIC_ACQUIRE) : 0;
   if (LIKELY(is_leaf(first))) {
      UInt* word = leaf_word(first, start);
      UInt entry = *word;
      if (LIKELY(leaf_entry_is_of(entry, start))) {
         *word = 0;
         return block_of_leaf_entry(entry);
      }
   }
   return block_map_take_from(first, start);
}

// In order of address. Blocks that other threads add or take meanwhile may be missed.
void block_map_visit(void (*visit)(LiveBlock block, void* context), void* context);
