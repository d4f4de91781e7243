// SPDX-License-Identifier: GPL-2.0-or-later
// Splits a program's resident memory by what it is used for.

#pragma once

#include "core/accounts/ledger.h"

typedef enum { RSS_LIVE, RSS_ALLOCATOR, RSS_MAPPINGS, RSS_STACKS, RSS_FILES, N_RSS_PARTS } RssPart;

typedef struct {
   Site* site;
   ULong pages;
   ULong pinned;
   Addr last_page;
} Pinning;

typedef struct {
   SizeT page_size;
   ULong total;
   ULong parts[N_RSS_PARTS];
   ULong pinned;
   VECTOR(Pinning) pinning; // most first
} Rss;

// The host sets the page size and the members up to `blocks`, and zeroes the rest.
typedef struct {
   Rss rss;
   const Ledger* ledger;
   SizeT n_blocks;
   BlockAccount (*block_at)(const void* blocks, SizeT index); // in order of address
   const void* blocks;
   SizeT next_block; // the first that may reach the present page
   Pinning* by_site;
} Census;

// The resident pages come in rising order. `use` counts only for a page with no block.
void census_count_page(Census* census, Addr page, RssPart use);

// Free the result's `pinning`.
Rss census_finish(Census* census);
