// SPDX-License-Identifier: GPL-2.0-or-later
// A known heap and call graph for the page and the graphs: a peak, a leak, churn and mutual recursion.
#include <stdlib.h>

#ifndef LEAKS
#define LEAKS 3
#endif

static void* volatile latest;
static void* volatile cache;

static void odd(int depth);

static void even(int depth) // NOLINT(misc-no-recursion)
{
   if (depth == 0)
      cache = malloc(5000);
   else
      odd(depth - 1);
}

static void odd(int depth) // NOLINT(misc-no-recursion)
{
   even(depth - 1);
}

static void lose(void)
{
   latest = malloc(300); // the leak
   latest = NULL;
}

static void churn(void)
{
   latest = malloc(16);
   free(latest);
}

static void spike(void)
{
   latest = malloc(1 << 20); // the peak
   free(latest);
}

int main(void)
{
   even(6);
   for (int i = 0; i < LEAKS; i++)
      lose();
   spike();
   for (int i = 0; i < 100; i++)
      churn();
   return 0;
}
