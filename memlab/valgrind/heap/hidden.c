// SPDX-License-Identifier: GPL-2.0-or-later
// Memory whose words must not count as pointers, and heap memory that may not be safe to read.

#include "heap/hidden.h"

#include "heap/regions.h"
#include "platform/system.h"

#include "pub_tool_vki.h"

RangeMap inaccessible_memory;
RangeMap unchecked_memory;
RangeMap tampered_memory;
RangeMap sealed_memory;

void hidden_note_tampering(Addr start, Addr end)
{
   for (const Range* region = range_map_next(regions_all(), start); region && region->start < end;
        region = range_map_next(regions_all(), region->end))
      range_map_add(&tampered_memory, MAX_OF(start, region->start), MIN_OF(end, region->end));
}

static void repair(const Range* pages, void* context)
{
   system_remap(pages->start, pages->end - pages->start);
}

void hidden_forget_block(Addr start, Addr end)
{
   hidden_forget_mapping(start, end);
   // A program may free a block that still has its guard page: glibc would just unmap it.
   range_map_cut(&tampered_memory, VG_PGROUNDUP(start), VG_PGROUNDDN(end), repair, NULL);
}

void hidden_forget_mapping(Addr start, Addr end)
{
   range_map_cut(&inaccessible_memory, start, end, NULL, NULL);
}
