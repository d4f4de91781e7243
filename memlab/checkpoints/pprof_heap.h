// SPDX-License-Identifier: GPL-2.0-or-later
// The accounts of gperftools' heap profiler, which start from nothing, and their text for pprof.

#pragma once

#include "heap/sites.h"

typedef struct {
   Amount allocated;
   Amount live;
} PprofCounts;

typedef VECTOR(HChar) PprofText;

extern PprofCounts pprof_heap_totals;

void pprof_heap_add(const Site* site, Addr start, SizeT size);

// A block from before the start is passed over.
void pprof_heap_remove(const Site* site, Addr start);

void pprof_heap_clear(void);

// The whole profile, with a NUL at its end. Free it.
PprofText pprof_heap_text(void);
