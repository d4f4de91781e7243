// SPDX-License-Identifier: GPL-2.0-or-later
// Joins a core file's segments with its list of files, and marks the pages that it holds.

#include "inspector/cores/core_regions.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "image/sources/mappings.h"
#include "inspector/objects/object_files.h"

// Only the first page of a mapping is written if the rest is in its file.
#define LARGEST_PARTLY_DUMPED (1ULL << 36)

static Bool is_zero(const UChar* bytes, SizeT size)
{
   return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

// How many bytes from this offset on lie in a hole.
static ULong hole_at(Int descriptor, ULong offset, ULong size)
{
   off_t data = lseek(descriptor, (off_t)offset, SEEK_DATA);
   return data >= 0 ? data - offset : errno == ENXIO ? size - offset : 0;
}

static void mark_pages(const CoreFile* core, Int descriptor, const Segment* segment, Region* region)
{
   SizeT page_size = core->image.page_size;
   if (segment->dumped < region->end - region->start &&
      (ULong)(region->end - region->start) > LARGEST_PARTLY_DUMPED)
      return;
   SizeT stored = segment->stored & -(ULong)page_size;
   Bool follows_data = True;
   for (SizeT at = 0; at < stored; at += page_size) {
      Bool has_data = region_is_of_file(region) || !is_zero(region->bytes + at, page_size);
      if (has_data)
         region_mark_pages(region, page_size, region->start + at, region->start + at + page_size,
            PAGE_AT_HAND | PAGE_RESIDENT);
      else if (follows_data && descriptor >= 0)
         at += MAX_OF(hole_at(descriptor, segment->offset + at, core->size) & -(ULong)page_size, page_size) -
            page_size;
      follows_data = has_data;
   }
   if (stored < segment->dumped)
      region_mark_pages(
         region, page_size, region->start + stored, region->start + segment->dumped, PAGE_MISSING);
}

static Bool names_shared_memory(const HChar* path)
{
   return text_starts_with(path, "/dev/zero") || text_starts_with(path, "/dev/shm/") ||
      text_starts_with(path, "/SYSV");
}

// gcore writes no header for what is unchanged in its file.
static Region region_of_file(const FileMapping* file)
{
   HChar* path = text_copy(file->path);
   path_drop_deleted_mark(path);
   return (Region){file->range.start, file->range.end, .is_readable = True,
      .is_shared = names_shared_memory(path), .path = path, .offset = file->offset};
}

static Bool has(Range range, Addr address)
{
   return address >= range.start && address < range.end;
}

static Region region_of_segment(const CoreFile* core, const Segment* segment, const FileMapping* file)
{
   Region region = file ? region_of_file(file) : (Region){0};
   region.start = segment->range.start;
   region.end = segment->range.end;
   region.offset += file ? region.start - file->range.start : 0;
   region.is_readable = (segment->flags & PF_R) != 0;
   region.is_writable = (segment->flags & PF_W) != 0;
   region.is_executable = (segment->flags & PF_X) != 0;
   region.bytes = core->bytes + segment->offset;
   if (!file && (has(segment->range, core->stack) || has(segment->range, core->vdso)))
      region.path = text_copy(has(segment->range, core->stack) ? "[stack]" : "[vdso]");
   return region;
}

static void add_files_below(CoreFile* core, SizeT* next, Addr limit)
{
   Image* image = &core->image;
   for (; *next < core->files.count && core->files.items[*next].range.end <= limit; ++*next) {
      const FileMapping* file = &core->files.items[*next];
      if (!image->regions.count || image->regions.items[image->regions.count - 1].end <= file->range.start)
         vector_push(&image->regions, region_of_file(file));
   }
}

void core_make_regions(CoreFile* core, Int descriptor)
{
   SizeT next = 0;
   vector_for_each (segment, &core->segments) {
      add_files_below(core, &next, segment->range.start);
      Bool has_file = next < core->files.count && has(core->files.items[next].range, segment->range.start);
      Region region = region_of_segment(core, segment, has_file ? &core->files.items[next] : NULL);
      mark_pages(core, descriptor, segment, &region);
      vector_push(&core->image.regions, region);
   }
   add_files_below(core, &next, ~(Addr)0);
}
