// SPDX-License-Identifier: GPL-2.0-or-later
// Searches and measures ranges of an image.

#include "image/walkers/reader.h"

#include <string.h>

static const Region* region_after(const Image* image, const Region* region)
{
   return region + 1 < image->regions.items + image->regions.count ? region + 1 : NULL;
}

static Addr skip_pages(const Image* image, const Region* region, Range range, UChar at_hand)
{
   Addr address = range.start;
   while (address < range.end && (region_page(image, region, address) & PAGE_AT_HAND) == at_hand)
      address = (address & -image->page_size) + image->page_size;
   return MIN_OF(address, range.end);
}

Bool next_span(const Image* image, Range* rest, Span* span)
{
   for (const Region* region = image_region_from(image, rest->start); region && region->start < rest->end;
        region = region_after(image, region)) {
      Range part = {MAX_OF(rest->start, region->start), MIN_OF(rest->end, region->end)};
      part.start = region->pages ? skip_pages(image, region, part, 0) : part.end;
      if (part.start >= part.end)
         continue;
      rest->start = skip_pages(image, region, part, PAGE_AT_HAND);
      *span = (Span){part.start, rest->start, region->bytes + (part.start - region->start)};
      return True;
   }
   return False;
}

Addr find_bytes(const Image* image, Range range, const void* bytes, SizeT length)
{
   for (Span span; next_span(image, &range, &span);) {
      const UChar* found = memmem(span.bytes, span.end - span.start, bytes, length);
      if (found)
         return span.start + (found - span.bytes);
   }
   return 0;
}

static Addr anonymous_end_up_to(const Image* image, Addr start, Addr enough)
{
   Addr end = start;
   for (const Region* region = image_region_from(image, start);
        end < enough && region && region->start <= end && is_anonymous(region);
        region = region_after(image, region))
      end = region->end;
   return end;
}

Addr anonymous_end(const Image* image, Addr start)
{
   return anonymous_end_up_to(image, start, ~(Addr)0);
}

Bool is_all_anonymous(const Image* image, Addr start, SizeT size)
{
   return start + size > start && anonymous_end_up_to(image, start, start + size) >= start + size;
}

ULong bytes_with_flag(Reader* reader, Range range, UChar flag)
{
   SizeT page_size = reader->image->page_size;
   ULong bytes = 0;
   for (Addr address = range.start; address < range.end;) {
      const Region* region = reader_region(reader, address);
      if (!region)
         break;
      Addr end = MIN_OF(range.end, region->pages ? (address & -page_size) + page_size : region->end);
      if (region_page(reader->image, region, address) & flag)
         bytes += end - address;
      address = end;
   }
   return bytes;
}

void ranges_subtract(Ranges* ranges, Ranges* holes)
{
   Ranges left = {0};
   ranges_settle(ranges);
   ranges_settle(holes);
   vector_for_each (range, ranges)
      ranges_visit_gaps(holes, range->start, range->end, ranges_collect, &left);
   vector_free(ranges);
   *ranges = left;
}
