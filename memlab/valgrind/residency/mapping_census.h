// SPDX-License-Identifier: GPL-2.0-or-later
// How much of the program's own mappings is in memory, by the call that mapped it.

#pragma once

#include "core/accounts/sites.h"
#include "platform/range_map.h"

typedef struct {
   Site* site;
   ULong mapped;
   ULong resident;
} MappedBySite;

typedef struct {
   ULong resident;
   VECTOR(MappedBySite) sites; // those with resident pages, most first
} MappingCensus;

// The value of each range is its Site. Pages of stacks do not count. Free the result's `sites`.
MappingCensus mapping_census_take(const RangeMap* mappings);
