// SPDX-License-Identifier: GPL-2.0-or-later
// A heap whose blocks are ranges of pages, which can be unmapped in part.

#pragma once

#include "heap/accounts.h"

// A zeroed one is empty.
typedef struct {
   RangeMap sites;    // each block's Site
   BlockTable* table; // if set, the blocks are kept there too, for leak searches
} PageHeap;

// Replaces whatever was mapped there.
void page_heap_add(PageHeap* pages, Addr start, Addr end, Site* site);
void page_heap_remove(PageHeap* pages, Addr start, Addr end);

// Counts as a realloc if `from` is one whole block.
void page_heap_move(PageHeap* pages, Range from, Range to, Site* site);
