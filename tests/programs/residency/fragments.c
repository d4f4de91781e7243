// SPDX-License-Identifier: GPL-2.0-or-later
// Fragments its heap, uses each other kind of memory too, and prints its own RSS as the kernel counts it.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MIB = 1 << 20, N_REQUESTS = 200000, SIZE = 200, SURVIVES_EVERY = 40 };

static char* sessions[N_REQUESTS / SURVIVES_EVERY];
static char* cache[10000];
static char* kept[4];

static char* filled(char* block, size_t size)
{
   USE(memset(block, 1, size));
   return block;
}

OWN_FRAME static char* open_session(void)
{
   return filled(malloc(SIZE), SIZE);
}

OWN_FRAME static void fragment(void)
{
   char** requests = malloc(N_REQUESTS * sizeof *requests);
   for (int i = 0; i < N_REQUESTS; i++) {
      requests[i] = filled(malloc(SIZE), SIZE);
      if (i % SURVIVES_EVERY == 0)
         sessions[i / SURVIVES_EVERY] = open_session();
   }
   for (int i = 0; i < N_REQUESTS; i++)
      free(requests[i]);
   free(requests);
}

OWN_FRAME static void fill_cache(void)
{
   for (size_t i = 0; i < sizeof cache / sizeof *cache; i++)
      cache[i] = filled(malloc(24), 24);
}

// glibc gives these back by lowering the break.
OWN_FRAME static void burst(void)
{
   static char* blocks[400];
   for (int i = 0; i < 400; i++)
      blocks[i] = filled(malloc(60000), 60000);
   for (int i = 400; i-- > 0;)
      free(blocks[i]);
}

OWN_FRAME static void reserve_buffer(void)
{
   kept[0] = filled(malloc((size_t)64 * MIB), (size_t)2 * MIB);
}

OWN_FRAME static void use_stack(void)
{
   char frame[MIB];
   filled(frame, sizeof frame);
}

// The leak search reads all of these, which must not make them count.
static void map_memory(void)
{
   size_t size = (size_t)32 * MIB;
   int fd = open("sparse", O_RDWR | O_CREAT, 0600);
   if (ftruncate(fd, (off_t)size) != 0)
      abort();
   kept[1] = filled(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size / 8);
   kept[2] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
   kept[3] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
}

static void print_rss(void)
{
   char text[4096] = "";
   if (read(open("/proc/self/smaps_rollup", O_RDONLY), text, sizeof text - 1) <= 0)
      abort();
   printf("%ld\n", strtol(strstr(text, "Rss:") + 4, NULL, 10) * 1024);
}

int main(void)
{
   // Where huge pages land depends on addresses, which differ under Valgrind.
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   fill_cache();
   fragment();
   burst();
   reserve_buffer();
   use_stack();
   map_memory();
   USE(kept);
   USE(cache);
   USE(sessions);
   print_rss();
   return 0;
}
