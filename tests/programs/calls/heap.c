// SPDX-License-Identifier: GPL-2.0-or-later
// Allocations and leaks that differ only in the calls far above them.

#include "calls.h"

#include <stdlib.h>
#include <valgrind/valgrind.h>

static void* volatile kept[100];
static int n_kept;

FUNCTION static void* make(size_t size, int depth)
{
   void* block = depth > 0 ? make(size, depth - 1) : malloc(size); // the allocation
   sink = 0;
   return block;
}

// Deeper than an allocation stack, so that the three callers below share one.
enum { DEPTH = 60 };

FUNCTION static void leaks(void)
{
   for (int i = 0; i < 3; i++)
      *(void**)make(100, DEPTH) = calloc(1, 11);
}

FUNCTION static void keeps(void)
{
   for (int i = 0; i < 5; i++)
      kept[n_kept++] = make(100, DEPTH);
}

FUNCTION static void frees(void)
{
   for (int i = 0; i < 7; i++)
      free(realloc(make(100, DEPTH), 300));
}

FUNCTION static void carves(void)
{
   static char arena[256];
   VALGRIND_MALLOCLIKE_BLOCK(arena + 64, 77, 0, 0);
}

MAIN(CASE(leaks), CASE(keeps), CASE(frees), CASE(carves))
