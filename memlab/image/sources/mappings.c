// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the `maps` and `smaps` files of /proc.

#include "image/sources/mappings.h"

#include "image/sources/proc_files.h"

static const HChar* next_line(const HChar* line)
{
   line += strcspn(line, "\n");
   return *line ? line + 1 : line;
}

// The kernel writes a newline in a path as \012.
static HChar* copy_path(const HChar* text)
{
   HChar* path = host_alloc(strcspn(text, "\n") + 1);
   for (HChar* to = path; *text && *text != '\n'; to++) {
      Bool is_newline = text_starts_with(text, "\\012");
      *to = (HChar)(is_newline ? '\n' : *text);
      text += is_newline ? 4 : 1;
   }
   return path;
}

static Bool names_device(const HChar* path)
{
   static const HChar* const memory[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
   for (SizeT i = 0; i < COUNT_OF(memory); i++)
      if (text_starts_with(path, memory[i]))
         return False;
   return text_starts_with(path, "/dev/") || text_starts_with(path, "/sys/") ||
      text_starts_with(path, "/dmabuf") || text_starts_with(path, "/secretmem") ||
      text_starts_with(path, "[vvar") || text_equals(path, "[vsyscall]");
}

static ULong take_number(const HChar** at, UInt base)
{
   ULong number = proc_number(at, base);
   *at += **at && **at != '\n';
   return number;
}

static Mapping parse_line(const HChar* at)
{
   Mapping mapping = {0};
   Region* region = &mapping.region;
   region->start = take_number(&at, 16);
   region->end = take_number(&at, 16);
   if (strcspn(at, "\n") < sizeof "rwxp")
      return (Mapping){0};
   region->is_readable = at[0] == 'r';
   region->is_writable = at[1] == 'w';
   region->is_executable = at[2] == 'x';
   region->is_shared = at[3] == 's';
   at += sizeof "rwxp";
   region->offset = take_number(&at, 16);
   mapping.device_major = take_number(&at, 16);
   mapping.device_minor = take_number(&at, 16);
   mapping.inode = take_number(&at, 10);
   while (*at == ' ')
      at++;
   if (*at && *at != '\n') {
      region->path = copy_path(at);
      mapping.is_device = names_device(region->path);
   }
   return mapping;
}

static Bool is_private_of_same_file(const Mapping* a, const Mapping* b)
{
   return a->inode == b->inode && a->device_major == b->device_major && a->device_minor == b->device_minor &&
      !a->region.is_shared;
}

// The loader puts the segments of an object next to each other, at most with gaps that have no file.
static void find_objects(Mappings* mappings)
{
   vector_for_each (code, mappings) {
      if (!code->region.is_executable || !code->inode || code->region.is_shared || code->is_device)
         continue;
      for (Int step = -1; step <= 1; step += 2) {
         for (SizeT i = code - mappings->items; i < mappings->count; i += step) {
            Mapping* other = &mappings->items[i];
            if (is_private_of_same_file(other, code))
               other->is_of_object = True;
            else if (other->inode)
               break;
         }
      }
   }
}

void mappings_parse(Mappings* mappings, const HChar* maps)
{
   Addr previous_end = 0;
   for (const HChar* line = maps; *line; line = next_line(line)) {
      Mapping mapping = parse_line(line);
      // The lines may overlap if the mappings changed while the file was read.
      if (mapping.region.start < previous_end && !mapping.region.path)
         mapping.region.start = previous_end;
      if (mapping.region.start < previous_end || mapping.region.start >= mapping.region.end) {
         host_free((void*)mapping.region.path);
         continue;
      }
      previous_end = mapping.region.end;
      vector_push(mappings, mapping);
   }
   find_objects(mappings);
}

static void read_flags(Mapping* mapping, const HChar* flags)
{
   for (; *flags && *flags != '\n'; flags++) {
      if (text_starts_with(flags, " io") || text_starts_with(flags, " pf"))
         mapping->is_device = True;
      if (text_starts_with(flags, " um") || text_starts_with(flags, " ui"))
         mapping->is_served = True;
   }
}

void mappings_add_details(Mappings* mappings, const HChar* smaps)
{
   SizeT next = 0;
   Mapping* mapping = NULL;
   for (const HChar* line = smaps; *line; line = next_line(line)) {
      const HChar* at = line;
      Addr start = proc_number(&at, 16);
      if (*at == '-') {
         at++;
         Addr end = proc_number(&at, 16);
         while (next < mappings->count && mappings->items[next].region.end <= start)
            next++;
         // Our own new mappings may have joined it since it was listed.
         Bool is_listed = next < mappings->count && mappings->items[next].region.start < end;
         mapping = is_listed ? &mappings->items[next] : NULL;
      } else if (mapping && text_starts_with(line, "VmFlags:")) {
         read_flags(mapping, line);
      } else if (mapping && text_starts_with(line, "Swap:")) {
         mapping->has_swapped_pages |= proc_number_field(line, "Swap:") > 0;
      }
   }
}

void region_mark_pages(Region* region, SizeT page_size, Addr start, Addr end, UChar flags)
{
   Int shift = __builtin_ctzl(page_size);
   if (!region->pages)
      region->pages = host_alloc((region->end - region->start) >> shift);
   for (SizeT page = (start - region->start) >> shift; page < (end - region->start) >> shift; page++)
      region->pages[page] |= flags;
}
