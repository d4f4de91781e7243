// SPDX-License-Identifier: GPL-2.0-or-later
// Splits the program's resident memory by what it is used for.

#pragma once

#include "heap/accounts.h"

typedef enum { RSS_LIVE, RSS_ALLOCATOR, RSS_MAPPINGS, RSS_STACKS, RSS_FILES, N_RSS_PARTS } RssPart;

typedef struct {
   Site* site;
   ULong pages;
   ULong pinned;
   Addr last_page;
} Pinning;

typedef struct {
   ULong total;
   ULong parts[N_RSS_PARTS];
   ULong pinned;
   VECTOR(Pinning) pinning; // most first
} Rss;

// `blocks` are those of the program's allocator. Free the result's `pinning`.
Rss rss_measure(const BlockTable* blocks);
