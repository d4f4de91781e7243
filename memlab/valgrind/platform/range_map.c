// SPDX-License-Identifier: GPL-2.0-or-later
// Disjoint address ranges in Valgrind's balanced tree.

#include "platform/range_map.h"

#include "pub_tool_oset.h"

// The tree is keyed by a range's start. Any address inside a range finds it.
static Word compare_address(const void* key, const void* element)
{
   Addr address = *(const Addr*)key;
   const Range* range = element;
   return address < range->start ? -1 : address >= range->end;
}

static void insert(RangeMap* map, Range range)
{
   if (!map->ranges)
      map->ranges = VG_(OSetGen_Create_With_Pool)(
         0, compare_address, VG_(malloc), "memlab.range_map", VG_(free), 128, sizeof(Range));
   Range* node = VG_(OSetGen_AllocNode)(map->ranges, sizeof(Range));
   *node = range;
   VG_(OSetGen_Insert)(map->ranges, node);
   map->count++;
}

Range* range_map_find(const RangeMap* map, Addr address)
{
   return map->count ? VG_(OSetGen_Lookup)(map->ranges, &address) : NULL;
}

Range* range_map_next(const RangeMap* map, Addr address)
{
   if (map->count == 0)
      return NULL;
   VG_(OSetGen_ResetIterAt)(map->ranges, &address);
   return VG_(OSetGen_Next)(map->ranges);
}

Bool range_map_overlaps(const RangeMap* map, Addr start, Addr end)
{
   const Range* range = range_map_next(map, start);
   return range && range->start < end;
}

void range_map_cut(RangeMap* map, Addr start, Addr end, RangeCallback on_removed, void* context)
{
   Range* range;
   while (start < end && (range = range_map_next(map, start)) && range->start < end) {
      Range whole = *range;
      if (whole.start < start) {
         range->end = start;
         if (whole.end > end)
            insert(map, (Range){end, whole.end, whole.value});
      } else if (whole.end > end) {
         range->start = end;
      } else {
         VG_(OSetGen_FreeNode)(map->ranges, VG_(OSetGen_Remove)(map->ranges, &whole.start));
         map->count--;
      }
      if (on_removed)
         on_removed(&(Range){MAX_OF(whole.start, start), MIN_OF(whole.end, end), whole.value}, context);
   }
}

void range_map_set(RangeMap* map, Addr start, Addr end, UWord value)
{
   if (start >= end)
      return;
   range_map_cut(map, start, end, NULL, NULL);
   insert(map, (Range){start, end, value});
}

void range_map_add(RangeMap* map, Addr start, Addr end)
{
   if (start >= end)
      return;
   const Range* below = start ? range_map_find(map, start - 1) : NULL;
   const Range* above = range_map_find(map, end);
   range_map_set(map, below ? below->start : start, above ? above->end : end, 0);
}

void range_map_free(RangeMap* map)
{
   if (map->ranges)
      VG_(OSetGen_Destroy)(map->ranges);
   *map = (RangeMap){0};
}
