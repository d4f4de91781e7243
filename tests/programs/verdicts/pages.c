// SPDX-License-Identifier: GPL-2.0-or-later
// Has big untouched memory of every kind, and pages that fault, with a pointer to a block of 101 to 202 bytes
// in each. It asks for a search, and prints which kinds grew in memory. With a folder, it first locks itself
// in there.

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include "held.h"

enum {
   PAGE = 4096,
   BIG = 64 << 20,
   N_BLOCKS = 200,
   BLOCK_SIZE = 5 * PAGE,
   INSTALL_GUARD = 102,
   NOBODY = 65534
};

typedef struct {
   const char* name;
   char* start;
   size_t size;
} Area;

Area areas[16 + N_BLOCKS];
void* volatile roots[4];
static int n_areas;
static int statistics;

OWN_FRAME static void hold(char* place, size_t size)
{
   *(void* volatile*)place = malloc(size);
}

static char* map(size_t size, int flags, int file)
{
   char* start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
   MUST(start != MAP_FAILED);
   madvise(start, size, MADV_RANDOM);
   return start;
}

static int sized(int file, off_t size)
{
   MUST(file >= 0 && ftruncate(file, size) == 0);
   return file;
}

static void add(const char* name, char* start, size_t size, size_t held_size)
{
   areas[n_areas++] = (Area){name, start, size};
   if (held_size)
      hold(start + size / 2, held_size);
}

OWN_FRAME static void make_untouched_memory(void)
{
   add("anonymous", map(16UL * BIG, MAP_PRIVATE | MAP_ANONYMOUS, -1), 16UL * BIG, 101);
   add("shared", map(BIG, MAP_SHARED | MAP_ANONYMOUS, -1), BIG, 102);
   add("memfd", map(BIG, MAP_SHARED, sized(memfd_create("big", 0), BIG)), BIG, 103);
   add("shared-file", map(BIG, MAP_SHARED, sized(open("shared", O_RDWR | O_CREAT, 0600), BIG)), BIG, 104);
   add("private-file", map(BIG, MAP_PRIVATE, sized(open("private", O_RDWR | O_CREAT, 0666), BIG)), BIG, 105);
   add("block", aligned_alloc(PAGE, BIG), BIG, 106);
   for (int i = 0; i < N_BLOCKS; i++)
      add("blocks", aligned_alloc(PAGE, BLOCK_SIZE), BLOCK_SIZE, 0);

   // These pages are in memory, and are not mapped here.
   char* cached = map(BIG / 4, MAP_SHARED, sized(memfd_create("cached", 0), BIG / 4));
   memset(cached, 1, BIG / 4);
   hold(cached + PAGE, 107);
   MUST(madvise(cached, BIG / 4, MADV_DONTNEED) == 0);
}

OWN_FRAME static void make_faulting_pages(void)
{
   int file = sized(memfd_create("cut", 0), 2L * PAGE);
   char* cut = map(2UL * PAGE, MAP_PRIVATE, file);
   hold(cut, 108);
   cut[PAGE] = 1;
   sized(file, PAGE);

   // The heuristics follow this object's words, as if they led to tables of virtual functions.
   char** object = calloc(8, sizeof(char*));
   object[0] = object[4] = cut + PAGE;
   roots[0] = &object[4];

   char* places[] = {map(3UL * PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1), aligned_alloc(PAGE, 3UL * PAGE),
      aligned_alloc(PAGE, 3UL * PAGE)};
   for (int i = 0; i < 3; i++) {
      roots[1 + i] = memset(places[i], 0, 3UL * PAGE);
      hold(places[i] + PAGE + PAGE, 109 + i);
      // Kernels before 6.13 have no guard regions.
      if (i == 2 || madvise(places[i], PAGE, INSTALL_GUARD) != 0)
         MUST(mprotect(places[i], PAGE, PROT_NONE) == 0);
   }
}

// Nobody serves these pages, so a read would wait for ever. Older Valgrinds refuse the system call.
OWN_FRAME static void make_unserved_pages(void)
{
   int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
   char* places[] = {map(4UL * PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1),
      map(4UL * PAGE, MAP_SHARED | MAP_ANONYMOUS, -1), aligned_alloc(PAGE, 4UL * PAGE)};
   MUST(faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, 0, 0}) == 0);
   for (int i = 0; i < 3; i++) {
      struct uffdio_register range = {{(uintptr_t)places[i], 4UL * PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
      add("unserved", places[i], 4UL * PAGE, 200 + i);
      MUST(faults < 0 || ioctl(faults, UFFDIO_REGISTER, &range) == 0);
   }
}

// A private page that was only read counts too.
static size_t pages_in_memory(const Area* area)
{
   static unsigned char pages[16UL * BIG / PAGE];
   size_t count = 0;
   MUST(mincore(area->start, area->size, pages) == 0);
   for (size_t i = 0; i < area->size / PAGE; i++)
      count += pages[i] & 1;
   return count;
}

static long shared_pages_mapped(void)
{
   char text[200] = "";
   long shared = 0;
   MUST(pread(statistics, text, sizeof text - 1, 0) > 0 && sscanf(text, "%*d %*d %ld", &shared) == 1);
   return shared;
}

int main(int argc, char** argv)
{
   static size_t before[sizeof areas / sizeof *areas];
   statistics = open("/proc/self/statm", O_RDONLY);
   make_untouched_memory();
   make_faulting_pages();
   make_unserved_pages();
   if (argc > 1) {
      MUST(chroot(argv[1]) == 0 && chdir("/") == 0 && setuid(NOBODY) == 0);
      if (argc > 2 && fork() != 0)
         _exit(wait(NULL) < 0);
   }
   scrub();
   for (int i = 0; i < n_areas; i++)
      before[i] = pages_in_memory(&areas[i]);
   long mapped = shared_pages_mapped();
   VALGRIND_DO_LEAK_CHECK;
   for (int i = 0; i < n_areas; i++)
      if (pages_in_memory(&areas[i]) > before[i])
         printf("%s ", areas[i].name);
   printf("%s%d\n", shared_pages_mapped() - mapped > BIG / 8 / PAGE ? "cached " : "", getpid());
   return 0;
}
