// SPDX-License-Identifier: GPL-2.0-or-later
// A heap whose blocks are ranges of pages, which can be unmapped in part.

#pragma once

#include "heap/heap.h"

// Maps each range to its Site. A zeroed one is empty.
typedef RangeMap PageHeap;

// Replaces whatever was mapped there.
void page_heap_add(PageHeap* pages, Addr start, Addr end, Site* site);
void page_heap_remove(PageHeap* pages, Addr start, Addr end);
