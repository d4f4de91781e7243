// SPDX-License-Identifier: GPL-2.0-or-later
// The structures of jemalloc 5, and the steps of its walk.
//
// An extent is a run of pages: one large block, a slab of equal small ones, or free memory. Each has a record
// elsewhere, and a radix tree leads from its first page to that record. Build options move most fields of an
// arena, so the walk reads none.

#pragma once

#include "image/walkers/held_words.h"

enum { MAX_SIZE_CLASSES = 256, MAX_ARENA_NUMBERS = 1 << 12, MAX_TREE_HEIGHT = 3 };

// What differs between versions.
typedef struct {
   UInt major, minor, patch;
   UInt state_shift, state_bits; // in an extent's flags. The size class and the count of free slots follow
   Bool has_sliding_caches;      // the bins of a thread's cache have the form that 5.3 introduced
   UInt cache_arena_offset;      // before 5.3: from the end of a cache's small bins to its arena
   Bool has_bin_shards;          // since 5.2, a thread has a byte for each bin, just before its cache
   Bool has_exact_large_sizes; // since 5.3.1, a large block has whole pages and need not fill its size class
} JemallocVersion;

// The shape of the radix tree follows from the size of a page and the width of an address in that build.
typedef struct {
   UInt page_shift;
   UInt height;
   UInt bits[MAX_TREE_HEIGHT];
   UInt leaf_entry_size;
   Addr root;
} RadixTree;

typedef struct {
   Survey* survey;
   Reader* reader;
   const LoadedObject* object;
   const JemallocVersion* version;
   SizeT sizes[MAX_SIZE_CLASSES];
   UInt n_sizes, n_small_sizes;
   RadixTree tree;
   UInt* arena_places; // by number, and 1 more than the place in the survey
   Range code;
   HeldWords held;
   Bool pads_large_blocks;     // one has been seen with a spare page
   VECTOR(SizeT) maybe_padded; // places of blocks whose sizes depend on that
} Jemalloc;

// Walks the jemalloc in this object, if it has one that is in use. `is_essential` says that an unknown
// version is a reason to refuse. False after a refusal.
Bool jemalloc_walk(Survey* survey, const LoadedObject* object, Bool is_essential, Bool* is_found);

// The steps, in their order.
Bool jemalloc_find_tree(Jemalloc* jemalloc, Range variables);
void jemalloc_walk_extents(Jemalloc* jemalloc);
void jemalloc_withdraw_cached(Jemalloc* jemalloc);
