// SPDX-License-Identifier: GPL-2.0-or-later
// Sets of addresses, as lists of ranges.

#pragma once

#include "image/model/image.h"

// An empty range is left out.
void ranges_add(Ranges* ranges, Addr start, Addr end);
void ranges_add_all(Ranges* ranges, const Ranges* more);

// Sorts the ranges and joins those that touch. The functions below need that.
void ranges_settle(Ranges* ranges);

// The lowest range that ends above the address, or NULL.
const Range* ranges_next(const Ranges* ranges, Addr address);

static inline Bool ranges_have(const Ranges* ranges, Addr address)
{
   const Range* next = ranges_next(ranges, address);
   return next && next->start <= address;
}

// Visits the parts between `start` and `end` that are in no range.
void ranges_visit_gaps(const Ranges* ranges, Addr start, Addr end, RangeVisitor visit, void* context);

// Adds to the Ranges that is its context.
void ranges_collect(Addr start, Addr end, void* ranges);
