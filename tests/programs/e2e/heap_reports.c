// SPDX-License-Identifier: GPL-2.0-or-later
// Checks glibc's reports about the heap against what it has allocated, and prints malloc_info's document.
#include "e2e/testing.h"

#include <malloc.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { N_BLOCKS = 20000, BLOCK_SIZE = 3000, HUGE_SIZE = 100 << 20, PAGES_TRIMMED = 4000 };

static void* volatile blocks[N_BLOCKS];

static void show(const char* claim, int holds)
{
   printf("%s: %s\n", holds ? "true" : "FALSE", claim);
}

#define SHOW(claim) show(#claim, claim)

static int is_about(size_t value, size_t expected)
{
   return value >= expected && value <= expected + expected / 8;
}

static long resident_pages(void)
{
   long pages = 0;
   FILE* file = fopen("/proc/self/statm", "r");
   if (fscanf(file, "%*d %ld", &pages) != 1) // NOLINT(cert-err34-c)
      abort();
   fclose(file);
   return pages;
}

static void print_document(void)
{
   char* text = NULL;
   size_t length = 0;
   FILE* stream = open_memstream(&text, &length);
   for (int round = 0; round < 2; round++) {
      rewind(stream);
      SHOW(malloc_info(0, stream) == 0);
   }
   SHOW(malloc_info(1, stream) != 0);
   fclose(stream);
   fputs(text, stdout);
   free(text);
}

int main(void)
{
   puts("true: started");
   size_t before = mallinfo2().uordblks;
   for (int i = 0; i < N_BLOCKS; i++)
      blocks[i] = memset(malloc(BLOCK_SIZE), 1, BLOCK_SIZE);
   void* volatile huge = malloc(HUGE_SIZE);
   struct mallinfo2 full = mallinfo2();
   SHOW(is_about(full.uordblks - before, (size_t)N_BLOCKS * BLOCK_SIZE));
   SHOW(full.arena == full.uordblks + full.fordblks);
   SHOW(full.hblks == 1 && is_about(full.hblkhd, HUGE_SIZE));
   SHOW((size_t)mallinfo().uordblks == full.uordblks && (size_t)mallinfo().hblkhd == full.hblkhd);
   malloc_stats();
   print_document();
   free(huge);

   size_t in_use = mallinfo2().uordblks;
   for (int i = 0; i < N_BLOCKS; i++)
      if (i % 20 != 19)
         free(blocks[i]);
   struct mallinfo2 sparse = mallinfo2();
   SHOW(is_about(in_use - sparse.uordblks, (size_t)N_BLOCKS * BLOCK_SIZE / 20 * 19));
   SHOW(sparse.fordblks > sparse.uordblks && sparse.ordblks > 1 && sparse.hblkhd == 0);
   long pages = resident_pages();
   SHOW(malloc_trim(0) == 1);
   SHOW(pages - resident_pages() > PAGES_TRIMMED);
   SHOW(((char*)blocks[19])[0] == 1 && ((char*)blocks[19])[BLOCK_SIZE - 1] == 1);
}
