// SPDX-License-Identifier: GPL-2.0-or-later
// Maps, moves, cuts and loses pages. Each function's total is a number of pages of its own.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define MAP(pages) \
   ((char*)mmap(NULL, (pages)*PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))

static char* volatile kept[8];

OWN_FRAME static void lose_mapping(void)
{
   char* lost = MAP(11); // the lost mapping
   *(char**)lost = MAP(12);
}

OWN_FRAME static void keep_by_the_middle(void)
{
   kept[0] = MAP(13) + 5 * PAGE + 1;
}

OWN_FRAME static void keep_in_heap_block(void)
{
   char** holder = malloc(sizeof *holder);
   *holder = MAP(14);
   kept[1] = (char*)holder;
}

OWN_FRAME static void cut_mapping(void)
{
   char* pages = MAP(100);
   munmap(pages, 10 * PAGE);
   munmap(pages + 30 * PAGE, 45 * PAGE);
   kept[2] = pages + 10 * PAGE;
}

OWN_FRAME static char* map_small(void)
{
   char* pages = MAP(2);
   pages[0] = 1;
   return pages;
}

OWN_FRAME static void grow_mapping(void)
{
   kept[3] = mremap(map_small(), 2 * PAGE, 3000 * PAGE, MREMAP_MAYMOVE);
}

OWN_FRAME static void move_break(void)
{
   USE(sbrk(50000));
   USE(sbrk(-20000));
}

OWN_FRAME static void map_file(const char* path)
{
   USE(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0));
}

OWN_FRAME static void commit_reservation(void)
{
   kept[4] = mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   USE(mmap(kept[4] + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

OWN_FRAME static void map_file_into_reservation(const char* path)
{
   kept[5] = MAP(16);
   USE(mmap(kept[5], PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, open(path, O_RDONLY), 0));
}

OWN_FRAME static void move_into_reservation(void)
{
   kept[6] = MAP(17);
   USE(mremap(MAP(1), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, kept[6] + PAGE));
}

OWN_FRAME static void grow_last_page(void)
{
   kept[7] = MAP(18);
   munmap(kept[7] + 15 * PAGE, 3 * PAGE);
   USE(mremap(kept[7] + 14 * PAGE, PAGE, 4 * PAGE, 0));
}

OWN_FRAME static void shrink_fixed_mapping(void)
{
   char* unused = MAP(20);
   munmap(unused, 20 * PAGE);
   USE(mmap(unused, 20 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
   USE(mremap(unused, 20 * PAGE, 19 * PAGE, 0));
}

OWN_FRAME static void map_and_unmap(void)
{
   for (int i = 0; i < 5; i++)
      munmap(MAP(7), 7 * PAGE - 1);
}

OWN_FRAME static void lose_big_block(void)
{
   USE(malloc(1234567));
}

static void* rest(void* unused)
{
   return unused;
}

int main(int argc, char** argv)
{
   (void)argc;
   pthread_t thread;
   pthread_create(&thread, NULL, rest, NULL);
   pthread_join(thread, NULL);
   keep_by_the_middle();
   keep_in_heap_block();
   lose_mapping();
   grow_mapping();
   move_break();
   map_file(argv[0]);
   commit_reservation();
   map_file_into_reservation(argv[0]);
   move_into_reservation();
   grow_last_page();
   shrink_fixed_mapping();
   map_and_unmap();
   lose_big_block();
   cut_mapping();
   return 0;
}
