// SPDX-License-Identifier: GPL-2.0-or-later
// Each function uses pages in one way, and the program prints how many faults the kernel counted in it.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define SIZE (N_PAGES * PAGE)
#define WRITABLE (PROT_READ | PROT_WRITE)

// Older C libraries lack the names.
enum { N_PAGES = 200, POPULATE_READ = 22, POPULATE_WRITE = 23, DONTNEED_LOCKED = 24 };

static char* pages;

static char* map(int protection, int flags)
{
   return mmap(NULL, SIZE, protection, MAP_ANONYMOUS | flags, -1, 0);
}

static void write_all(char* start)
{
   for (size_t at = 0; at < SIZE; at += PAGE)
      ((volatile char*)start)[at] = 1;
}

static void read_all(const volatile char* start)
{
   for (size_t at = 0; at < SIZE; at += PAGE)
      USE(start[at]);
}

static void rewrite_after(int advice)
{
   write_all(pages);
   madvise(pages, SIZE, advice);
   write_all(pages);
}

#define CASE(name) OWN_FRAME static void name(void)

CASE(read_then_write)
{
   read_all(pages);
   write_all(pages);
}

CASE(add_in_place)
{
   for (size_t at = 0; at < SIZE; at += PAGE)
      __sync_fetch_and_add(pages + at, 1);
}

CASE(read_then_write_shared)
{
   char* shared = map(WRITABLE, MAP_SHARED);
   read_all(shared);
   write_all(shared);
}

CASE(free_lazily)
{
   rewrite_after(MADV_FREE);
}

CASE(make_cold)
{
   rewrite_after(MADV_COLD);
}

CASE(discard_locked)
{
   rewrite_after(DONTNEED_LOCKED);
}

CASE(discard_up_to_a_hole)
{
   char* more = mmap(NULL, SIZE + PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   munmap(more + SIZE, PAGE);
   write_all(more);
   madvise(more, SIZE + PAGE, MADV_DONTNEED);
   write_all(more);
}

CASE(populate_for_reading)
{
   madvise(pages, SIZE, POPULATE_READ);
   write_all(pages);
}

CASE(populate_for_writing)
{
   madvise(pages, SIZE, POPULATE_WRITE);
   write_all(pages);
}

CASE(populate_nothing)
{
   USE(map(PROT_NONE, MAP_PRIVATE | MAP_POPULATE));
   USE(map(WRITABLE, MAP_PRIVATE | MAP_POPULATE | MAP_NONBLOCK));
}

CASE(lock_and_grow)
{
   char* locked = map(WRITABLE, MAP_PRIVATE);
   mlock(locked, SIZE);
   locked = mremap(locked, SIZE, 2 * SIZE, MREMAP_MAYMOVE);
   munmap(locked, 2 * SIZE);
}

CASE(lock_what_is_mapped_later)
{
   mlockall(MCL_FUTURE);
   munmap(map(WRITABLE, MAP_PRIVATE), SIZE);
   munlockall();
   USE(map(WRITABLE, MAP_PRIVATE));
}

CASE(send_untouched_pages)
{
   int ends[2];
   USE(pipe2(ends, O_NONBLOCK));
   fcntl(ends[1], F_SETPIPE_SZ, 64 * PAGE);
   USE(write(ends[1], pages, SIZE));
   USE(write(open("/dev/null", O_WRONLY), map(WRITABLE, MAP_PRIVATE), SIZE));
}

CASE(receive_into_read_pages)
{
   read_all(pages);
   USE(read(open("/dev/zero", O_RDONLY), pages, SIZE));
}

CASE(write_after_spawn)
{
   pid_t child;
   write_all(pages);
   posix_spawn(&child, "/bin/true", NULL, NULL, (char*[]){"true", NULL}, environ);
   wait(NULL);
   write_all(pages);
}

static void measure(const char* name, void (*function)(void))
{
   struct rusage before;
   struct rusage after;
   getrusage(RUSAGE_SELF, &before);
   function();
   getrusage(RUSAGE_SELF, &after);
   dprintf(1, "%s %ld\n", name, after.ru_minflt - before.ru_minflt);
}

#define MEASURE(function) measure(#function, function)
#define ON_FRESH_PAGES(function) (pages = map(WRITABLE, MAP_PRIVATE), MEASURE(function))

static char *wiped, *shared;

CASE(child_writes)
{
   write_all(pages);
}

CASE(child_reads)
{
   read_all(pages);
}

CASE(child_reads_wiped)
{
   read_all(wiped);
}

CASE(child_writes_shared)
{
   write_all(shared);
}

CASE(parent_writes)
{
   write_all(pages);
   write_all(shared);
}

static void use_after_fork(void)
{
   write_all(wiped = map(WRITABLE, MAP_PRIVATE));
   write_all(shared = map(WRITABLE, MAP_SHARED));
   madvise(wiped, SIZE, MADV_WIPEONFORK);
   if (fork() == 0) {
      MEASURE(child_reads);
      MEASURE(child_writes);
      MEASURE(child_reads_wiped);
      MEASURE(child_writes_shared);
      exit(0);
   }
   wait(NULL);
   MEASURE(parent_writes);
}

int main(void)
{
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   ON_FRESH_PAGES(read_then_write);
   ON_FRESH_PAGES(add_in_place);
   ON_FRESH_PAGES(read_then_write_shared);
   ON_FRESH_PAGES(free_lazily);
   ON_FRESH_PAGES(make_cold);
   ON_FRESH_PAGES(discard_locked);
   ON_FRESH_PAGES(discard_up_to_a_hole);
   ON_FRESH_PAGES(populate_for_reading);
   ON_FRESH_PAGES(populate_for_writing);
   ON_FRESH_PAGES(populate_nothing);
   ON_FRESH_PAGES(lock_and_grow);
   ON_FRESH_PAGES(lock_what_is_mapped_later);
   ON_FRESH_PAGES(send_untouched_pages);
   ON_FRESH_PAGES(receive_into_read_pages);
   ON_FRESH_PAGES(write_after_spawn);
   use_after_fork();
   return 0;
}
