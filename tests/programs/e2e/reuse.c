// SPDX-License-Identifier: GPL-2.0-or-later
// Prints how resident memory moves, in MiB, as blocks of ever new sizes come and go.

#include <unistd.h>

#include "testing.h"

enum { MIB = 1 << 20, PHASE_BYTES = 32 * MIB, LARGE_BYTES = 128 * MIB };

static long resident_mib(void)
{
   long pages = 0;
   FILE* file = fopen("/proc/self/statm", "r");
   if (!file || fscanf(file, "%*d %ld", &pages) != 1)
      abort();
   fclose(file);
   return pages * getpagesize() / MIB;
}

static void* touched(size_t size)
{
   char* block = malloc(size);
   for (size_t offset = 0; offset < size; offset += 4096)
      block[offset] = 1;
   return block;
}

static void fill_and_free(size_t size)
{
   void** list = NULL;
   for (size_t total = 0; total < PHASE_BYTES; total += size) {
      void** block = touched(size);
      *block = list;
      list = block;
   }
   while (list) {
      void** next = *list;
      free(list);
      list = next;
   }
}

int main(void)
{
   long before = resident_mib();
   void* untouched[] = {malloc(LARGE_BYTES), calloc(1, LARGE_BYTES)};
   printf("untouched %ld\n", resident_mib() - before);
   free(untouched[0]);
   free(untouched[1]);

   before = resident_mib();
   void* large = touched(LARGE_BYTES);
   printf("large_live %ld\n", resident_mib() - before);
   free(large);
   printf("large_freed %ld\n", resident_mib() - before);

   before = resident_mib();
   for (size_t size = 400; size < 200000; size += size / 2)
      fill_and_free(size);
   printf("sixteen_phases %ld\n", resident_mib() - before);
   return 0;
}
