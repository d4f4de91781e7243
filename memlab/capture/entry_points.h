// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of glibc, musl, the C++ runtimes, jemalloc, tcmalloc and mimalloc that memlab stands in for.

#pragma once

#include "heap/sites.h"

typedef enum {
   ACTION_ALLOCATE,
   ACTION_RESIZE,
   ACTION_FREE,
   ACTION_MEASURE,     // gives a block's size
   ACTION_ROUND_SIZE,  // gives the size that a request would get
   ACTION_EXPAND,      // gives the block if it already has the size, or NULL
   ACTION_COPY_STRING, // strdup or strndup
} Action;

enum {
   ENTRY_ZEROES = 1 << 0,
   ENTRY_THROWS = 1 << 1, // on failure the real function runs, for the new handler and bad_alloc
   ENTRY_PAGE_ALIGNED = 1 << 2,
   ENTRY_WHOLE_PAGES = 1 << 3,
   ENTRY_STRICT_ALIGNMENT = 1 << 4, // refuses an alignment that is not a power of two
   ENTRY_FREES_ON_FAILURE = 1 << 5,
   ENTRY_KEEPS_EMPTY = 1 << 6,     // resizing to 0 gives a block
   ENTRY_ONLY_OUR_BLOCKS = 1 << 7, // with any other pointer, NULL too, the real function runs
   ENTRY_VENDOR_SIGN = 1 << 8,     // only an allocator library defines this
   ENTRY_ONLY_IN_VENDOR = 1 << 9,  // leave it alone elsewhere
};

typedef struct {
   const HChar* symbol;
   Action action;
   // A letter for each argument: p block, s size, c count, a alignment, o where the result goes,
   // j jemalloc's flags, t string, n its greatest length, b and g where the block's size before the call and
   // the size granted go, _ unused.
   const HChar* arguments;
   const Callee* callee;
   UInt flags;
} EntryPoint;

// The entry for a symbol, which may have one of jemalloc's prefixes; or NULL.
// Among aliases of one function, the entry at the lowest address describes it best.
const EntryPoint* entry_point_named(const HChar* symbol);

static inline Bool entry_point_is_operator(const EntryPoint* entry)
{
   return entry->symbol[0] == '_' && entry->symbol[1] == 'Z' && entry->symbol[2] != 'N';
}
