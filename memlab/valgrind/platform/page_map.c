// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the kernel's page map. mincore would not do: it also counts a file's cached pages, and the shared
// page of zeros that stands in for memory which was only read.

#include "platform/page_map.h"

#include "platform/kernel.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)
#define PAGE_GUARD (1ULL << 58)
#define PAGE_WATCHED (1ULL << 57) // write-protected for a userfaultfd
#define PAGE_EXCLUSIVE (1ULL << 56)

#define WINDOW_BYTES (PAGE_MAP_WINDOW * VKI_PAGE_SIZE)

static Int proc_folder = NO_DESCRIPTOR;
static Int fd = NO_DESCRIPTOR;

// A forked child's descriptor would tell about its parent. After setuid the child may not open its own.
static void open_anew(ThreadId tid)
{
   descriptor_close(&fd);
   fd = descriptor_hide(KERNEL(openat, proc_folder, "self/pagemap", VKI_O_RDONLY | SYSTEM_LARGE_FILE));
}

void page_map_start(void)
{
   proc_folder = descriptor_hide(VG_(fd_open)("/proc", OPEN_PATH_ONLY, 0));
   open_anew(VG_INVALID_THREADID);
   VG_(atfork)(NULL, NULL, open_anew);
}

Bool page_map_nothing_swapped(void)
{
   struct vki_sysinfo machine;
   if (KERNEL(sysinfo, &machine) == 0 && machine.freeswap == machine.totalswap)
      return True;
   HChar status[4096] = "";
   Int file = descriptor_hide(KERNEL(openat, proc_folder, "self/status", VKI_O_RDONLY));
   KERNEL(read, file, status, sizeof status - 1);
   descriptor_close(&file);
   const HChar* field = VG_(strstr)(status, "VmSwap:");
   return field && VG_(strtoull10)(field + VG_(strlen)("VmSwap:"), NULL) == 0;
}

static Bool read_entries(Addr start, SizeT n_pages, ULong* entries)
{
   Off64T offset = (Off64T)(start / VKI_PAGE_SIZE) * (Off64T)sizeof(ULong);
   Int size = (Int)(n_pages * sizeof(ULong));
   return fd >= 0 && VG_(lseek)(fd, offset, VKI_SEEK_SET) == offset && VG_(read)(fd, entries, size) == size;
}

// Under an emulator such as qemu-user, the file is about the emulator's addresses.
static Bool is_about_this_process(void)
{
   static enum { UNTESTED, YES, NO } verdict;
   if (verdict == UNTESTED) {
      ULong before;
      ULong after;
      volatile UChar* page = host_map(1);
      Bool was_absent = read_entries((Addr)page, 1, &before) && !(before & PAGE_PRESENT);
      *page = 1;
      verdict = was_absent && read_entries((Addr)page, 1, &after) && (after & PAGE_PRESENT) ? YES : NO;
      host_unmap((void*)page, 1);
   }
   return verdict == YES;
}

void page_map_open(PageMap* map)
{
   map->start = map->end = 0;
}

void page_map_close(PageMap* map)
{
   map->start = map->end = 0;
}

static Bool read_window(PageMap* map, Addr address)
{
   map->start = VG_ROUNDDN(address, WINDOW_BYTES);
   map->end = map->start + WINDOW_BYTES;
   return is_about_this_process() && read_entries(map->start, PAGE_MAP_WINDOW, map->entries);
}

static Bool is_all_zero(Addr page)
{
   if (!system_is_readable(page, VKI_PAGE_SIZE) ||
      VG_(am_find_nsegment)(page)->kind != SkAnonC || !system_page_is_readable(page))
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

Bool page_map_states(Addr start, SizeT n_pages, PageState* states)
{
   static ULong entries[PAGE_MAP_WINDOW];
   if (!is_about_this_process() || !read_entries(start, n_pages, entries))
      return False;
   for (SizeT i = 0; i < n_pages; i++) {
      states[i] = entries[i] & PAGE_PRESENT ? PAGE_MAPPED : PAGE_ABSENT;
      if (entries[i] & PAGE_SWAPPED)
         states[i] = entries[i] & (PAGE_GUARD | PAGE_WATCHED) ? PAGE_MARKED : PAGE_IN_SWAP;
   }
   return True;
}

Bool page_map_own_pages(Addr start, SizeT length, UChar* pages)
{
   static ULong entries[PAGE_MAP_WINDOW];
   for (SizeT done = 0, n_pages = length / VKI_PAGE_SIZE; done < n_pages; done += PAGE_MAP_WINDOW) {
      SizeT step = MIN_OF(n_pages - done, PAGE_MAP_WINDOW);
      if (!is_about_this_process() || !read_entries(start + done * VKI_PAGE_SIZE, step, entries))
         return system_residency(start, length, pages);
      for (SizeT i = 0; i < step; i++)
         pages[done + i] = (entries[i] & PAGE_EXCLUSIVE) != 0;
   }
   return True;
}
