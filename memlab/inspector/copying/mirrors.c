// SPDX-License-Identifier: GPL-2.0-or-later
// Lays out the memory for a copy.

#include "inspector/copying/mirrors.h"

#include <sys/mman.h>

#include "core/support/quantity.h"
#include "inspector/target/refusal.h"

// A mirror reaches this far beyond its regions, which may grow before the pause.
#define MARGIN ((SizeT)64 << 20)
#define HUGE_PAGE ((SizeT)2 << 20)

static Bool needs_bytes(const Mapping* mapping)
{
   return mapping->region.is_readable && !mapping->is_device;
}

static Mirror new_mirror(Addr start, Addr end)
{
   Range range = {(start - MIN_OF(start, MARGIN)) & -HUGE_PAGE, end + MARGIN};
   SizeT size = range.end - range.start + HUGE_PAGE;
   UChar* bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   if (bytes == MAP_FAILED)
      refuse("cannot reserve %s of addresses for the copy; see 'ulimit -v' and vm.overcommit_memory",
         quantity_size_text(size).text);
   // A huge page would make a sparse copy many times bigger. And no core file of ours should hold the copy.
   madvise(bytes, size, MADV_NOHUGEPAGE);
   madvise(bytes, size, MADV_DONTDUMP);
   madvise(bytes, size, MADV_DONTFORK);
   return (Mirror){range, bytes + (-(Addr)bytes & (HUGE_PAGE - 1))};
}

static const Mirror* mirror_around(const Mirrors* mirrors, const Region* region)
{
   vector_for_each (mirror, mirrors)
      if (mirror->range.start <= region->start && region->end <= mirror->range.end)
         return mirror;
   return NULL;
}

// Near neighbours share a mirror, since the kernel may join them into one mapping at any time.
static Addr end_of_neighbours(const Mappings* mappings, const Mapping* first)
{
   Addr end = first->region.end;
   for (const Mapping* next = first + 1; next < mappings->items + mappings->count; next++) {
      if (next->region.start - end > 2 * MARGIN)
         break;
      end = needs_bytes(next) ? next->region.end : end;
   }
   return end;
}

void mirrors_place(Mirrors* mirrors, Survey* survey)
{
   vector_for_each (mapping, &survey->mappings) {
      Region* region = &mapping->region;
      if (!needs_bytes(mapping))
         continue;
      if (!mirror_around(mirrors, region))
         vector_push(mirrors, new_mirror(region->start, end_of_neighbours(&survey->mappings, mapping)));
      const Mirror* mirror = mirror_around(mirrors, region);
      region->bytes = mirror->bytes + (region->start - mirror->range.start);
   }
}

void mirrors_warm(const Survey* survey, SizeT page_size)
{
   vector_for_each (run, &survey->runs) {
      if (run->time != COPY_IN_PAUSE)
         continue;
      volatile UChar* bytes = run_bytes(survey, run);
      SizeT size = run->end - run->start;
      SizeT before_huge = -run->start & (HUGE_PAGE - 1);
      if (size >= before_huge + 2 * HUGE_PAGE)
         madvise((UChar*)bytes + before_huge, (size - before_huge) & -HUGE_PAGE, MADV_HUGEPAGE);
      for (SizeT at = 0; at < size; at += page_size)
         bytes[at] = 0;
   }
}
