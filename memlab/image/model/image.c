// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the memory of an image.

#include "image/model/image.h"

const Region* image_region_from(const Image* image, Addr address)
{
   SizeT low = 0;
   for (SizeT high = image->regions.count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (image->regions.items[middle].end <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low < image->regions.count ? &image->regions.items[low] : NULL;
}

const Region* image_region_at(const Image* image, Addr address)
{
   const Region* region = image_region_from(image, address);
   return region && region->start <= address ? region : NULL;
}

Bool image_read(const Image* image, Addr address, void* into, SizeT size)
{
   for (UChar* to = into; size > 0;) {
      const Region* region = image_region_at(image, address);
      if (!region)
         return False;
      SizeT step = MIN_OF(size, image->page_size - (address & (image->page_size - 1)));
      UChar page = region_page(image, region, address);
      if (page & PAGE_AT_HAND)
         memcpy(to, region->bytes + (address - region->start), step);
      else if ((page & PAGE_MISSING) || (region->path && region->path[0] == '/'))
         return False;
      else
         memset(to, 0, step);
      to += step;
      address += step;
      size -= step;
   }
   return True;
}
