// SPDX-License-Identifier: GPL-2.0-or-later
// Disjoint address ranges, each with a value. A zeroed map is empty.

#pragma once

#include "platform/host.h"

// From `start` up to, but not including, `end`.
typedef struct {
   Addr start;
   Addr end;
   UWord value;
} Range;

typedef struct {
   struct _OSet* ranges;
   SizeT count;
} RangeMap;

typedef void (*RangeCallback)(const Range* range, void* context);

// Replaces whatever was in the range.
void range_map_set(RangeMap* map, Addr start, Addr end, UWord value);

// For a map used as a set: joins the range with those that it overlaps or touches.
void range_map_add(RangeMap* map, Addr start, Addr end);

// Empties the range, trimming or splitting what crosses its edges. `on_removed`, if given, gets each piece.
void range_map_cut(RangeMap* map, Addr start, Addr end, RangeCallback on_removed, void* context);

// The range that holds the address.
Range* range_map_find(const RangeMap* map, Addr address);

// The lowest range that ends above the address. Iterate with `range_map_next(map, range->end)`.
Range* range_map_next(const RangeMap* map, Addr address);

Bool range_map_overlaps(const RangeMap* map, Addr start, Addr end);
void range_map_free(RangeMap* map);

#define range_map_for_each(range, map) \
   for (const Range*(range) = range_map_next(map, 0); (range); (range) = range_map_next(map, (range)->end))
