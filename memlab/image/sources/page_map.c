// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the `pagemap` file of /proc, a window of pages at a time.

#include "image/sources/page_map.h"

#include "common/system/calls.h"
#include "common/system/reading.h"

#define ENTRY_PRESENT (1ULL << 63)
#define ENTRY_SWAPPED (1ULL << 62)
#define ENTRY_OF_FILE (1ULL << 61)
#define ENTRY_GUARD (1ULL << 58)
#define ENTRY_WATCHED (1ULL << 57) // write-protected for a userfaultfd
#define ENTRY_EXCLUSIVE (1ULL << 56)

enum { WINDOW_PAGES = 1024 };

// The PAGEMAP_SCAN request of Linux 6.7, which older headers lack.
#define SCAN_REQUEST 0xC0606610U
enum { SCAN_PRESENT = 1 << 3, SCAN_SWAPPED = 1 << 4, SCAN_ZERO = 1 << 5 };

typedef struct {
   ULong start, end, categories;
} Found;

typedef struct {
   ULong size, flags, start, end, walk_end, found, capacity, max_pages, inverted, all_of, any_of, returned;
} Scan;

// Gives the number of runs that it found, or a negative number on an older kernel.
static long scan(Int map, Range range, ULong any_of, ULong max_pages, Found* found, SizeT capacity)
{
   Scan request = {.size = sizeof request,
      .start = range.start,
      .end = range.end,
      .found = (Addr)found,
      .capacity = capacity,
      .max_pages = max_pages,
      .any_of = any_of,
      .returned = any_of};
   return SYSTEM_CALL(ioctl, map, SCAN_REQUEST, &request);
}

// Saves reading the entries of a reservation of terabytes.
static Addr skip_unused(Int map, Range range)
{
   Found first = {0};
   long count = scan(map, range, SCAN_PRESENT | SCAN_SWAPPED, 1, &first, 1);
   return count < 0 ? range.start : count == 0 ? range.end : (Addr)first.start;
}

static PageKind kind_of(ULong entry)
{
   if (entry & ENTRY_PRESENT)
      return entry & ENTRY_OF_FILE ? PAGE_OF_FILE : entry & ENTRY_EXCLUSIVE ? PAGE_OWN : PAGE_INHERITED;
   return (entry & (ENTRY_SWAPPED | ENTRY_GUARD | ENTRY_WATCHED)) == ENTRY_SWAPPED ? PAGE_IN_SWAP
                                                                                   : PAGE_UNUSED;
}

static Bool read_entries(Int map, ULong first_page, SizeT n_pages, ULong* entries)
{
   ULong offset = first_page * sizeof *entries;
   long size = (long)(n_pages * sizeof *entries);
   return system_read_at(map, entries, size, offset) == size;
}

// Memory that was only read has the kernel's page of zeros, whose entry looks like an inherited page's.
static void drop_pages_of_zeros(Int map, SizeT page_size, Range window, ULong* entries, Found* found)
{
   long count = scan(map, window, SCAN_ZERO, 0, found, WINDOW_PAGES);
   for (long i = 0; i < count; i++)
      for (Addr page = found[i].start; page < found[i].end; page += page_size)
         entries[(page - window.start) / page_size] = 0;
}

Bool page_map_visit(Int map, SizeT page_size, Range range, PageVisitor visit, void* context)
{
   struct {
      ULong entries[WINDOW_PAGES];
      Found found[WINDOW_PAGES];
   }* room = host_resize(NULL, sizeof *room);
   while (range.start < range.end) {
      SizeT n_pages = MIN_OF((range.end - range.start) / page_size, WINDOW_PAGES);
      Range window = {range.start, range.start + n_pages * page_size};
      if (!read_entries(map, window.start / page_size, n_pages, room->entries))
         break;
      UInt kinds = 0;
      for (SizeT i = 0; i < n_pages; i++)
         kinds |= SET_OF(kind_of(room->entries[i]));
      if (SET_HAS(kinds, PAGE_INHERITED))
         drop_pages_of_zeros(map, page_size, window, room->entries, room->found);
      for (SizeT first = 0, end = 1; first < n_pages; first = end++) {
         PageKind kind = kind_of(room->entries[first]);
         while (end < n_pages && kind_of(room->entries[end]) == kind)
            end++;
         if (kind != PAGE_UNUSED)
            visit(window.start + first * page_size, window.start + end * page_size, kind, context);
      }
      range.start = window.end;
      if (kinds == SET_OF(PAGE_UNUSED) && range.start < range.end)
         range.start = skip_unused(map, range);
   }
   host_free(room);
   return range.start >= range.end;
}
