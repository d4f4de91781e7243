// SPDX-License-Identifier: GPL-2.0-or-later
// Any bytes as a core file: either they are refused, or every page of the image that is at hand lies in them.
// sources: inspector/cores/core_file.c inspector/cores/core_regions.c inspector/target/registers.c
// sources: inspector/objects/object_files.c image/sources/mappings.c image/model/image.c
// sources: core/support/vector.c core/support/text.c

#include "fuzzing.h"

#include "inspector/cores/core_regions.h"
#include "inspector/objects/object_files.h"

enum { MOST_PAGES_CHECKED = 1000 };

static void check_region(const CoreFile* core, const Region* region)
{
   const Image* image = &core->image;
   Addr end = MIN_OF(region->end, region->start + MOST_PAGES_CHECKED * image->page_size);
   for (Addr page = region->start; region->pages && page < end; page += image->page_size) {
      const UChar* bytes = region->bytes + (page - region->start);
      if (region_page(image, region, page) & PAGE_AT_HAND)
         REQUIRE(bytes >= core->bytes && bytes + image->page_size <= core->bytes + core->size);
   }
   ObjectHead head;
   if (image_read(image, region->start, head.bytes, HEAD_SIZE) && object_head_is_elf(&head))
      object_segment_flags(&head, 0, image->page_size);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, SizeT size)
{
   CoreFile core;
   Bool is_accepted = !core_file_parse(&core, data, size);
   if (is_accepted)
      core_make_regions(&core, -1);
   Addr previous_end = 0;
   vector_for_each (region, &core.image.regions) {
      REQUIRE(previous_end <= region->start && region->start < region->end);
      previous_end = region->end;
      check_region(&core, region);
   }
   core_file_free(&core);
   fuzz_count(is_accepted);
   return 0;
}
