// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the kernel which pages of the program's own mappings are in memory.

#include "residency/mapping_census.h"

#include "capture/stacks.h"
#include "core/support/word_map.h"
#include "platform/page_map.h"

enum { STRETCH_PAGES = 4096 };

static Bool is_all_absent(Addr start, SizeT length)
{
   UWord states[STRETCH_PAGES / sizeof(UWord)] = {0};
   UWord any = 0;
   if (!system_residency(start, length, (UChar*)states))
      return False;
   for (UInt i = 0; i < COUNT_OF(states); i++)
      any |= states[i];
   return !any;
}

static SizeT resident_in_stretch(PageMap* pages, Addr start, Addr end)
{
   // The page map is exact, but too slow for the gigabytes that a runtime reserves.
   if (end - start == STRETCH_PAGES * VKI_PAGE_SIZE && is_all_absent(start, end - start))
      return 0;
   if (!stacks_overlap(start, end))
      return page_map_resident_bytes(pages, start, end);
   SizeT bytes = 0;
   for (Addr page = start; page < end; page += VKI_PAGE_SIZE)
      if (!stacks_is_on_any_stack(page))
         bytes += page_map_resident_bytes(pages, page, MIN_OF(page + VKI_PAGE_SIZE, end));
   return bytes;
}

static SizeT resident_in(PageMap* pages, const Range* mapping)
{
   SizeT bytes = 0;
   for (Addr at = mapping->start; at < mapping->end;) {
      Addr end = at + MIN_OF(mapping->end - at, STRETCH_PAGES * VKI_PAGE_SIZE);
      bytes += resident_in_stretch(pages, at, end);
      at = end;
   }
   return bytes;
}

static Int compare_resident(const void* left, const void* right)
{
   const MappedBySite* a = left;
   const MappedBySite* b = right;
   return a->resident != b->resident ? COMPARE(b->resident, a->resident) : COMPARE(a->site->id, b->site->id);
}

MappingCensus mapping_census_take(const RangeMap* mappings)
{
   MappingCensus census = {0};
   WordMap positions = {0}; // of the sites in the census, from 1
   PageMap pages;
   page_map_open(&pages);
   range_map_for_each (mapping, mappings) {
      UWord* position = word_map_slot(&positions, mapping->value);
      if (!*position) {
         vector_push(&census.sites, (MappedBySite){(Site*)mapping->value});
         *position = census.sites.count;
      }
      tl_assert(census.sites.items);
      MappedBySite* share = &census.sites.items[*position - 1];
      SizeT resident = resident_in(&pages, mapping);
      share->mapped += mapping->end - mapping->start;
      share->resident += resident;
      census.resident += resident;
   }
   page_map_close(&pages);
   word_map_free(&positions);
   vector_sort(&census.sites, compare_resident);
   while (census.sites.count > 0 && census.sites.items[census.sites.count - 1].resident == 0)
      census.sites.count--;
   return census;
}
