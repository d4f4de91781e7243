// SPDX-License-Identifier: GPL-2.0-or-later
// Prints how resident memory moves, in MiB, as blocks of ever new sizes come and go.

#include <stdint.h>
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

static void** fill(size_t size, size_t bytes)
{
   void** list = NULL;
   for (size_t total = 0; total < bytes; total += size) {
      void** block = touched(size);
      *block = list;
      list = block;
   }
   return list;
}

static void free_all_but_one_in(size_t period, void** list)
{
   for (size_t count = 1; list; count++) {
      void** next = *list;
      if (count % period != 0)
         free((void*)list);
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
      free_all_but_one_in(SIZE_MAX, fill(size, PHASE_BYTES));
   printf("sixteen_phases %ld\n", resident_mib() - before);

   before = resident_mib();
   free_all_but_one_in(8, fill(16000, LARGE_BYTES));
   free_all_but_one_in(SIZE_MAX, fill(400, PHASE_BYTES));
   printf("big_survivors %ld\n", resident_mib() - before);

   before = resident_mib();
   free_all_but_one_in(100000, fill(16, LARGE_BYTES));
   printf("small_survivors %ld\n", resident_mib() - before);
   return 0;
}
