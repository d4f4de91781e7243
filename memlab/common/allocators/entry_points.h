// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of glibc, musl, the C++ runtimes, jemalloc, tcmalloc and mimalloc that memlab knows.

#pragma once

#include "core/accounts/sites.h"

typedef enum {
   ACTION_ALLOCATE,
   ACTION_RESIZE,
   ACTION_FREE,
   ACTION_MEASURE,     // gives a block's size
   ACTION_ROUND_SIZE,  // gives the size that a request would get
   ACTION_COPY_STRING, // strdup or strndup
   ACTION_REPORT,      // mallinfo or its kin: see interception/heap_reports.c

   // Only the vendors have these, so they are only ever watched.
   ACTION_EXPAND,       // resizes in place, and gives the block or NULL
   ACTION_EXPAND_UP_TO, // the same, but gives the size that the block then has
   ACTION_CONTROL,      // makes, chooses or ends an arena: see observation/arenas.c
} Action;

enum {
   ENTRY_ZEROES = 1 << 0,
   ENTRY_THROWS = 1 << 1, // on failure the real function runs, for the new handler and bad_alloc
   ENTRY_PAGE_ALIGNED = 1 << 2,
   ENTRY_WHOLE_PAGES = 1 << 3,
   ENTRY_STRICT_ALIGNMENT = 1 << 4, // refuses an alignment that is not a power of two
   ENTRY_FREES_ON_FAILURE = 1 << 5,
   ENTRY_VENDOR_SIGN = 1 << 6,    // only an allocator library defines this
   ENTRY_ONLY_IN_VENDOR = 1 << 7, // leave it alone elsewhere
};

typedef struct {
   const HChar* symbol;
   Action action;
   // A letter for each argument: p block, s size, c count, a alignment, o where the result goes,
   // t string, n its greatest length, _ unused. Only in a vendor's own functions: j jemalloc's flags, h heap,
   // P where the block is and the result goes, g where the size granted goes, x bytes wanted beyond the size,
   // r the caller's buffer for the result.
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
