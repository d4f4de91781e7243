// SPDX-License-Identifier: GPL-2.0-or-later
// Has known amounts of memory in mappings of its own, beside memory that must not count as such.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static char variables[6 * MIB];
static char* kept;

static inline __attribute__((always_inline)) char* map(size_t size, int protection, int flags)
{
   char* pages = mmap(NULL, size, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   USE(pages);
   return pages;
}

static void fill(char* pages, size_t size)
{
   USE(memset(pages, 1, size));
}

OWN_FRAME static void commit_part_of_reservation(void)
{
   char* pages = map(1024 * MIB, PROT_NONE, MAP_PRIVATE);
   mprotect(pages + 100 * MIB, 40 * MIB, PROT_READ | PROT_WRITE);
   fill(pages + 100 * MIB, 8 * MIB);
}

OWN_FRAME static void grow_by_mremap(void)
{
   fill(mremap(map(MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE), MIB, 3 * MIB, MREMAP_MAYMOVE), 3 * MIB);
}

OWN_FRAME static void share(void)
{
   fill(map(2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED), 2 * MIB);
}

OWN_FRAME static void raise_break(void)
{
   sbrk((intptr_t)(-(size_t)sbrk(0) % 4096));
   fill(sbrk(MIB), MIB);
}

OWN_FRAME static void use_and_unmap(void)
{
   char* pages = map(20 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE);
   fill(pages, 20 * MIB);
   munmap(pages, 20 * MIB);
}

OWN_FRAME static void only_read(void)
{
   const volatile char* pages = map(64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE);
   for (size_t at = 0; at < 8 * MIB; at += 4096)
      USE(pages[at]);
}

static void* use_stack(void* unused)
{
   char frame[5 * MIB];
   fill(frame, sizeof frame);
   return unused;
}

static void run_threads(void)
{
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, 8 * MIB);
   pthread_create(&thread, &attributes, use_stack, NULL);
   pthread_join(thread, NULL);
}

int main(int argc, char** argv)
{
   (void)argc;
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   fill(variables, sizeof variables);
   kept = malloc(mode_is(argv, "big-heap") ? 200 * MIB : 6 * MIB);
   fill(kept, 6 * MIB);
   only_read();
   run_threads();
   if (mode_is(argv, "none"))
      return 0;
   commit_part_of_reservation();
   grow_by_mremap();
   share();
   raise_break();
   use_and_unmap();
   return 0;
}
