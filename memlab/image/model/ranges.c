// SPDX-License-Identifier: GPL-2.0-or-later
// Sets of addresses, as lists of ranges.

#include "image/model/ranges.h"

#include "core/support/bisect.h"

void ranges_add(Ranges* ranges, Addr start, Addr end)
{
   Range* last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
   if (start >= end)
      return;
   if (last && start >= last->start && start <= last->end)
      last->end = MAX_OF(last->end, end);
   else
      vector_push(ranges, (Range){start, end});
}

void ranges_collect(Addr start, Addr end, void* ranges)
{
   ranges_add(ranges, start, end);
}

void ranges_add_all(Ranges* ranges, const Ranges* more)
{
   vector_for_each (range, more)
      ranges_add(ranges, range->start, range->end);
}

static Int compare_starts(const void* left, const void* right)
{
   return COMPARE(((const Range*)left)->start, ((const Range*)right)->start);
}

void ranges_settle(Ranges* ranges)
{
   Ranges joined = {0};
   vector_sort(ranges, compare_starts);
   ranges_add_all(&joined, ranges);
   vector_free(ranges);
   *ranges = joined;
}

const Range* ranges_next(const Ranges* ranges, Addr address)
{
   SizeT n_below = vector_bisect(ranges, item, item->end <= address);
   return n_below < ranges->count ? &ranges->items[n_below] : NULL;
}

void ranges_visit_gaps(const Ranges* ranges, Addr start, Addr end, RangeVisitor visit, void* context)
{
   const Range* next = ranges_next(ranges, start);
   for (; next && next < ranges->items + ranges->count && next->start < end; next++) {
      if (start < next->start)
         visit(start, next->start, context);
      start = next->end;
   }
   if (start < end)
      visit(start, end, context);
}
