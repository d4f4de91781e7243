// SPDX-License-Identifier: GPL-2.0-or-later
// Heap histories with known peaks, chosen by the argument.

#include <unistd.h>

#include "testing.h"

void* kept[20000];

OWN_FRAME static void* base(void)
{
   void* block = malloc(1000000); // line: base
   USE(block);
   return block;
}

OWN_FRAME static void spike(size_t size)
{
   void* block = malloc(size);
   USE(block);
   free(block);
}

OWN_FRAME static void churn(int count)
{
   for (int i = 0; i < count; i++) {
      void* block = malloc(100);
      USE(block);
      free(block);
   }
}

OWN_FRAME static void crumbs(int count, size_t size)
{
   for (int i = 0; i < count; i++)
      kept[i] = malloc(size);
}

// The true peak is brief, in the middle of a long run, and under 1% above an earlier one.
static void brief_peak(void)
{
   kept[0] = base();
   spike(50000);
   churn(20000);
   spike(55000);
   churn(20000);
}

// Many small blocks cost the most with their overhead; one large block has the most useful bytes.
static void two_peaks(void)
{
   spike(100000);
   churn(5000);
   crumbs(20000, 1);
   for (int i = 0; i < 20000; i++)
      free(kept[i]);
}

int main(int argc, char** argv)
{
   USE(argc);
   if (mode_is(argv, "brief"))
      brief_peak();
   else if (mode_is(argv, "two-peaks"))
      two_peaks();
   else if (mode_is(argv, "never-freed"))
      crumbs(7, 1001);
   else if (mode_is(argv, "sleep")) {
      usleep(300000);
      spike(1000);
   }
   return 0;
}
