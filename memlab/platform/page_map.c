// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the kernel's page map. mincore would not do: it also counts a file's cached pages, and the shared
// page of zeros that stands in for memory which was only read.

#include "platform/page_map.h"

#include "platform/internals.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_vkiscnums.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)
#define PAGE_EXCLUSIVE (1ULL << 56)

#define WINDOW_BYTES (PAGE_MAP_WINDOW * VKI_PAGE_SIZE)

enum { ADVICE_DONT_NEED = 4 };

void page_map_open(PageMap* map)
{
   map->fd = VG_(fd_open)("/proc/self/pagemap", VKI_O_RDONLY, 0);
   map->start = map->end = 0;
}

void page_map_close(PageMap* map)
{
   if (map->fd >= 0)
      VG_(close)(map->fd);
}

static Bool read_window(PageMap* map, Addr address)
{
   map->start = VG_ROUNDDN(address, WINDOW_BYTES);
   map->end = map->start + WINDOW_BYTES;
   Off64T offset = (Off64T)(map->start / VKI_PAGE_SIZE) * (Off64T)sizeof(ULong);
   return map->fd >= 0 &&
      VG_(lseek)(map->fd, offset, VKI_SEEK_SET) == offset &&
         VG_(read)(map->fd, map->entries, sizeof map->entries) == sizeof map->entries;
}

static Bool is_all_zero(Addr page)
{
   if (!system_is_readable(page, VKI_PAGE_SIZE) || VG_(am_find_nsegment)(page)->kind != SkAnonC)
      return False;
   for (const UWord* word = (const UWord*)page; word < (const UWord*)(page + VKI_PAGE_SIZE); word++)
      if (*word)
         return False;
   return True;
}

static void load_window(PageMap* map, Addr address)
{
   Bool is_known = read_window(map, address);
   for (UInt i = 0; i < PAGE_MAP_WINDOW; i++) {
      Addr page = map->start + i * VKI_PAGE_SIZE;
      UChar state;
      if (!is_known)
         map->entries[i] = system_residency(page, VKI_PAGE_SIZE, &state) && (state & 1) ? PAGE_PRESENT : 0;
      // A page that is shared with a forked process has the same flags as the page of zeros.
      else if ((map->entries[i] & (PAGE_PRESENT | PAGE_OF_FILE | PAGE_EXCLUSIVE)) == PAGE_PRESENT &&
         is_all_zero(page))
         map->entries[i] = 0;
   }
}

SizeT page_map_resident_bytes(PageMap* map, Addr start, Addr end)
{
   SizeT bytes = 0;
   for (Addr at = start; at < end;) {
      if (at - map->start >= map->end - map->start)
         load_window(map, at);
      SizeT length = MIN_OF(end - at, VKI_PAGE_SIZE - at % VKI_PAGE_SIZE);
      bytes += map->entries[(at - map->start) / VKI_PAGE_SIZE] & PAGE_PRESENT ? length : 0;
      at += length;
   }
   return bytes;
}

// A page that was neither in memory nor in swap holds nothing that the file does not.
static void drop_absent_pages(const PageMap* before, Addr start, Addr end)
{
   Addr run = VG_PGROUNDDN(start);
   for (Addr page = run; run < end; page += VKI_PAGE_SIZE) {
      if (page < end &&
         !(before->entries[(page - before->start) / VKI_PAGE_SIZE] & (PAGE_PRESENT | PAGE_SWAPPED)))
         continue;
      if (run < page)
         VG_(do_syscall)(__NR_madvise, run, page - run, ADVICE_DONT_NEED, 0, 0, 0, 0, 0);
      run = page + VKI_PAGE_SIZE;
   }
}

void page_map_read_without_trace(Addr start, Addr end, RangeVisitor visit, void* context)
{
   PageMap map;
   page_map_open(&map);
   while (start < end) {
      Bool is_known = read_window(&map, start);
      Addr next = start + MIN_OF(end - start, map.end - start);
      visit(start, next, context);
      if (is_known)
         drop_absent_pages(&map, start, next);
      start = next;
   }
   page_map_close(&map);
}
