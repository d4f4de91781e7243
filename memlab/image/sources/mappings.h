// SPDX-License-Identifier: GPL-2.0-or-later
// The mappings of a process, as /proc lists them.

#pragma once

#include "image/model/image.h"

typedef struct {
   Region region; // with no contents yet
   UInt device_major, device_minor;
   ULong inode;
   Bool is_of_object; // a private mapping of a program or a library
   Bool is_device;    // reading it may have effects, or may fault
   // Only mappings_add_details finds these.
   Bool is_served; // a userfaultfd may handle its page faults
   Bool has_swapped_pages;
} Mapping;

typedef VECTOR(Mapping) Mappings;

// Parses the text of a `maps` file. The paths are copies, which the caller owns.
void mappings_parse(Mappings* mappings, const HChar* maps);

// Adds what only the `smaps` file tells.
void mappings_add_details(Mappings* mappings, const HChar* smaps);

static inline Bool region_is_of_file(const Region* region)
{
   return region->path && region->path[0] == '/';
}

// Sets flags on the pages of a part of a region.
void region_mark_pages(Region* region, SizeT page_size, Addr start, Addr end, UChar flags);
