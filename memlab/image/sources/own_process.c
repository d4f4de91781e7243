// SPDX-License-Identifier: GPL-2.0-or-later
// Finds out which pages of the calling process can be read without harm.

#include "image/sources/own_process.h"

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/limits.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "common/system/reading.h"
#include "image/runtime/runtime.h"
#include "image/sources/mappings.h"
#include "image/sources/page_map.h"
#include "image/sources/proc_files.h"
#include "image/unwinding/registers.h"

enum { MINCORE_PAGES = 512, MAY_WRITE = 2, LARGEST_READ_BLINDLY = 16 << 20 };

typedef struct {
   SizeT page_size;
   Int page_map; // negative if there is none to trust
   Mapping* mapping;
} Survey;

// Only the start of a page is a valid address for madvise.
static SizeT find_page_size(void)
{
   SizeT size = 4096;
   while (SYSTEM_CALL(madvise, size, 0, 0) == -EINVAL)
      size *= 2;
   return size;
}

static void mark(const Survey* survey, Addr start, Addr end, UChar flags)
{
   region_mark_pages(&survey->mapping->region, survey->page_size, start, end, flags);
}

static void mark_readable_pages(const Survey* survey, Addr start, Addr end, UChar flags)
{
   for (Addr page = start; page < end; page += survey->page_size)
      if (system_can_read(page))
         mark(survey, page, page + survey->page_size, flags);
}

// A protection key bars a whole mapping, and a file that was cut short lacks the last pages.
static void mark_run(const Survey* survey, Addr start, Addr end, UChar flags)
{
   if (!survey->mapping->region.is_readable)
      mark(survey, start, end, flags & ~PAGE_AT_HAND);
   else if (system_can_read(end - survey->page_size))
      mark(survey, start, end, flags);
   else
      mark_readable_pages(survey, start, end, flags);
}

static void mark_used_pages(Addr start, Addr end, PageKind kind, void* survey)
{
   // Some kernels show a guard region as swapped pages.
   if (kind == PAGE_IN_SWAP)
      mark_readable_pages(survey, start, end, PAGE_AT_HAND);
   else
      mark_run(survey, start, end, PAGE_AT_HAND | PAGE_RESIDENT);
}

// The call fails for the whole window if a part of it is no longer mapped.
static void ask_mincore(const Survey* survey, Addr start, SizeT n_pages, UChar* states)
{
   // Reading a page of shared memory may bring it into being.
   if (kernel_forbids_mincore) {
      const Region* region = &survey->mapping->region;
      memset(states, !region->is_shared || region->end - region->start <= LARGEST_READ_BLINDLY, n_pages);
      return;
   }
   Bool is_whole = SYSTEM_CALL(mincore, start, n_pages * survey->page_size, states) == 0;
   for (SizeT i = 0; i < n_pages; i++) {
      Bool is_mapped = is_whole || SYSTEM_CALL(mincore, start + i * survey->page_size, 1, &states[i]) == 0;
      states[i] = is_mapped && (states[i] & 1);
   }
}

static void mark_pages_in_memory(const Survey* survey)
{
   const Region* region = &survey->mapping->region;
   for (Addr start = region->start; start < region->end;) {
      UChar states[MINCORE_PAGES] = {0};
      SizeT n_pages = MIN_OF((region->end - start) / survey->page_size, MINCORE_PAGES);
      ask_mincore(survey, start, n_pages, states);
      for (SizeT first = 0, end = 1; first < n_pages; first = end++) {
         while (end < n_pages && states[end] == states[first])
            end++;
         if (states[first])
            mark_run(survey, start + first * survey->page_size, start + end * survey->page_size,
               PAGE_AT_HAND | PAGE_RESIDENT);
      }
      start += n_pages * survey->page_size;
   }
}

// To a user who may not write to a file, mincore says that all of its pages are in memory.
static Bool would_read_big_file(const Survey* survey)
{
   const Region* region = &survey->mapping->region;
   return region->end - region->start > MINCORE_PAGES * survey->page_size && region_is_of_file(region) &&
      SYSTEM_CALL(faccessat, AT_FDCWD, region->path, MAY_WRITE) == -EACCES;
}

static void survey_mapping(Survey* survey)
{
   const Mapping* mapping = survey->mapping;
   const Region* region = &mapping->region;
   if (mapping->is_device)
      return;
   if (region->is_readable &&
      (mapping->is_of_object || (region->path && text_equals(region->path, "[vdso]"))))
      mark_run(survey, region->start, region->end, PAGE_AT_HAND);
   Bool is_known = survey->page_map >= 0 &&
      page_map_visit(
         survey->page_map, survey->page_size, (Range){region->start, region->end}, mark_used_pages, survey);
   if (!region->is_readable)
      return;
   Bool is_anonymous = !region->is_shared && !region_is_of_file(region);
   if (mapping->is_served && (is_known || !is_anonymous))
      return;
   if (region->is_shared ? region->is_writable : !is_known && (is_anonymous || region->is_writable))
      if (!would_read_big_file(survey))
         mark_pages_in_memory(survey);
   // mincore cannot tell a page in swap from one that was never written.
   if (!is_known && !region->is_shared && mapping->has_swapped_pages && !mapping->is_served)
      mark_readable_pages(survey, region->start, region->end, PAGE_AT_HAND);
}

static void count_run(Addr start, Addr end, PageKind kind, void* count)
{
   ++*(UInt*)count;
}

// Under an emulator such as qemu-user, the file may be about the emulator's addresses.
static Bool is_about_this_process(Int page_map, SizeT page_size)
{
   volatile UChar* page = host_map(page_size);
   Range range = {(Addr)page, (Addr)page + page_size};
   UInt before = 0;
   UInt after = 0;
   page_map_visit(page_map, page_size, range, count_run, &before);
   *page = 1;
   page_map_visit(page_map, page_size, range, count_run, &after);
   host_unmap((void*)page, page_size);
   return before == 0 && after == 1;
}

// After setuid a process may not open its own page map.
static Int open_page_map(Int self, SizeT page_size)
{
   Int page_map = proc_open(self, "pagemap");
   if (page_map < 0 || is_about_this_process(page_map, page_size))
      return page_map;
   SYSTEM_CALL(close, page_map);
   return -1;
}

// Our memory comes and goes while the image is in use.
static void forget_own_memory(Addr start, Addr end, void* context)
{
   Image* image = context;
   for (Addr page = start & -image->page_size; page < end; page += image->page_size) {
      const Region* region = image_region_at(image, page);
      if (region && region_page(image, region, page))
         region->pages[(page - region->start) / image->page_size] = 0;
   }
}

// An emulator answers for the program only if the file is asked for by its full name.
static HChar* find_executable(Int self)
{
   HChar* path = host_alloc(PATH_MAX);
   if (SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) < 0)
      SYSTEM_CALL(readlinkat, self, "exe", path, PATH_MAX - 1);
   return path;
}

static Bool list_mappings(Mappings* mappings, Int self)
{
   HChar* maps = proc_read(AT_FDCWD, "/proc/self/maps", NULL);
   maps = maps ? maps : proc_read(self, "maps", NULL);
   if (!maps)
      return False;
   mappings_parse(mappings, maps);
   host_free(maps);
   HChar* smaps = proc_read(self, "smaps", NULL);
   if (smaps)
      mappings_add_details(mappings, smaps);
   host_free(smaps);
   return True;
}

Bool image_of_own_process(Image* image, Int proc_folder)
{
   Int self = proc_open(proc_folder, "self");
   self = self >= 0 ? self : proc_open(AT_FDCWD, "/proc/self");
   Mappings mappings = {0};
   Bool is_listed = list_mappings(&mappings, self);
   if (is_listed) {
      image->cpu = OWN_CPU;
      image->page_size = find_page_size();
      image->executable = find_executable(self);
      vector_reserve(&image->regions, mappings.count);
      Survey survey = {image->page_size, open_page_map(self, image->page_size)};
      vector_for_each (mapping, &mappings) {
         survey.mapping = mapping;
         survey_mapping(&survey);
         mapping->region.bytes = (const UChar*)mapping->region.start;
         vector_push(&image->regions, mapping->region);
      }
      runtime_visit_own_memory(forget_own_memory, image);
      SYSTEM_CALL(close, survey.page_map);
   }
   vector_free(&mappings);
   SYSTEM_CALL(close, self);
   return is_listed;
}

static void mark_resident_pages(Addr start, Addr end, PageKind kind, void* survey)
{
   mark(survey, start, end, kind == PAGE_IN_SWAP ? 0 : PAGE_RESIDENT);
}

static void take_resident_pages(Region* region, SizeT page_size, Int page_map)
{
   for (SizeT i = 0; region->pages && i < (region->end - region->start) / page_size; i++)
      region->pages[i] &= ~PAGE_RESIDENT;
   Mapping mapping = {.region = *region};
   page_map_visit(page_map, page_size, (Range){region->start, region->end}, mark_resident_pages,
      &(Survey){page_size, page_map, &mapping});
   *region = mapping.region;
}

void image_take_parents_resident_files(Image* image, Int proc_folder)
{
   // The numbers in /proc may be those of another pid namespace than ours.
   HChar* status = proc_read(proc_folder, "self/status", NULL);
   HChar path[32];
   text_format(path, sizeof path, "%llu/pagemap", proc_number_field(status, "PPid:"));
   host_free(status);
   Int self = proc_open(proc_folder, "self");
   Int own_map = open_page_map(self, image->page_size);
   Int page_map = own_map >= 0 ? proc_open(proc_folder, path) : NO_DESCRIPTOR;
   vector_for_each (region, &image->regions)
      if (page_map >= 0 && region_is_of_file(region))
         take_resident_pages(region, image->page_size, page_map);
   descriptor_close(&page_map);
   descriptor_close(&own_map);
   descriptor_close(&self);
}

void image_of_own_process_free(Image* image)
{
   vector_for_each (region, &image->regions) {
      host_free((void*)region->path);
      host_free(region->pages);
   }
   vector_free(&image->regions);
   host_free((void*)image->executable);
   image->executable = NULL;
}
