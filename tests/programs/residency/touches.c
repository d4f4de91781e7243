// SPDX-License-Identifier: GPL-2.0-or-later
// Each function touches a known number of fresh pages.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

#define PAGE ((size_t)4096)

static char* kept;

static char* map(size_t pages, int flags)
{
   return mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

// The volatile counter keeps the loop rolled, so that one instruction makes every touch.
#define WRITE_PAGES(start, count)                \
   for (volatile size_t i = 0; i < (count); i++) \
   ((volatile char*)(start))[i * PAGE] = 1

OWN_FRAME static void write_pages(char* pages)
{
   WRITE_PAGES(pages, 300); // the first touch
}

OWN_FRAME static void write_again(char* pages)
{
   WRITE_PAGES(pages, 300);
}

OWN_FRAME static void read_pages(const volatile char* pages)
{
   for (size_t i = 0; i < 70; i++)
      USE(pages[i * PAGE]);
}

OWN_FRAME static void write_after_discard(char* pages)
{
   WRITE_PAGES(pages, 300);
}

OWN_FRAME static void write_after_move(char* pages)
{
   WRITE_PAGES(pages, 325);
}

OWN_FRAME static void add_atomically(char* pages)
{
   for (size_t i = 0; i < 9; i++)
      __sync_fetch_and_add((long*)(pages + i * PAGE), 1);
}

OWN_FRAME static void set_with_libc(char* pages)
{
   USE(memset(pages + 1, 1, opaque(50 * PAGE)));
}

// Only what arrives counts, and not the whole buffer.
OWN_FRAME static void fill_by_system_call(int fd, char* pages)
{
   USE(read(fd, pages, 64 * PAGE));
}

OWN_FRAME static void populate(void)
{
   char* pages = map(17, MAP_POPULATE);
   WRITE_PAGES(pages, 17);
}

OWN_FRAME static void write_shared(char* pages)
{
   WRITE_PAGES(pages, 11);
}

static void attach_twice(void)
{
   int id = shmget(IPC_PRIVATE, 11 * PAGE, 0600);
   char* first = shmat(id, NULL, 0);
   shmctl(id, IPC_RMID, NULL);
   for (int i = 0; i < 2; i++) {
      char* pages = shmat(id, NULL, 0);
      write_shared(pages);
      shmdt(pages);
   }
   shmdt(first);
}

OWN_FRAME static void use_part_of_block(void)
{
   kept = malloc(5000 * PAGE);
   WRITE_PAGES(kept + PAGE, 33);
}

// It starts at the top, while the stack pointer is far below what the stack has grown to.
OWN_FRAME static void fill_big_frame(void)
{
   volatile char frame[250 * PAGE];
   for (size_t i = sizeof frame; i > 0; i -= PAGE / 2)
      frame[i - 1] = 1;
}

OWN_FRAME static int recurse(int depth)
{
   int result = depth ? recurse(depth - 1) : 0;
   USE(result);
   return result;
}

int main(int argc, char** argv)
{
   (void)argc;
   if (mode_is(argv, "below-null"))
      return *(volatile int*)opaque(-sizeof(int));
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   int fd = open("twelve-pages", O_RDWR | O_CREAT, 0600);
   if (ftruncate(fd, 12 * PAGE) != 0)
      return 1;
   // The C library's own pages come in here.
   char warm[4 * PAGE];
   USE(memset(warm, 1, opaque(sizeof warm)));
   USE(read(fd, warm, 0));

   char* pages = map(300, 0);
   write_pages(pages);
   write_again(pages);
   read_pages(map(70, 0));
   madvise(pages, 40 * PAGE, MADV_DONTNEED);
   write_after_discard(pages);
   write_after_move(mremap(pages, 300 * PAGE, 325 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, map(325, 0)));
   add_atomically(map(9, 0));
   set_with_libc(map(51, 0));
   fill_by_system_call(fd, map(64, 0));
   populate();
   attach_twice();
   use_part_of_block();
   USE(kept);
   int result = recurse(10000);
   fill_big_frame();
   USE(result);
   return result;
}
