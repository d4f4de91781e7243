// SPDX-License-Identifier: GPL-2.0-or-later
// Loses big blocks among numbers that look like low addresses, then asks for the addresses that it is told
// to.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <stdint.h>
#include <sys/mman.h>

enum { MIB = 1 << 20 };

static volatile uintptr_t numbers[2048];

static char* map(uintptr_t hint, size_t size, int flags)
{
   return mmap((void*)hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

static int maps_pieces(int count, size_t size)
{
   while (count > 0 && map(0, size, 0) != MAP_FAILED)
      count--;
   return count == 0;
}

static int grows_to(size_t size)
{
   return mremap(map(0, MIB, 0), MIB, size, MREMAP_MAYMOVE) != MAP_FAILED;
}

OWN_FRAME static void lose(void)
{
   USE(map(0, (size_t)8 * MIB, 0));
   USE(malloc((size_t)9 * MIB));
}

int main(int argc, char** argv)
{
   (void)argc;
   for (uintptr_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
      numbers[i] = i * MIB + 1;
   lose();
   if (mode_is(argv, "hint"))
      FACT(map(0x30000000, MIB, 0) == (char*)0x30000000);
   if (mode_is(argv, "32-bit"))
      FACT((uintptr_t)map(0, MIB, MAP_32BIT) < 1UL << 31);
   if (mode_is(argv, "plenty"))
      FACT(map(0, 50UL << 30, 0) != MAP_FAILED && map(0, 30UL << 30, 0) != MAP_FAILED);
   if (mode_is(argv, "pieces"))
      FACT(maps_pieces(1600, (size_t)60 * MIB));
   if (mode_is(argv, "growth"))
      FACT(grows_to(50UL << 30) && grows_to(30UL << 30));
   return 0;
}
