// SPDX-License-Identifier: GPL-2.0-or-later
// Frees what it must not, then shows that the heap still works.

#include "testing.h"

static char global[64];
void* kept;

// The compiler would refuse these calls if it could see their arguments.
#define HIDDEN(pointer) ((void*)opaque((size_t)(pointer)))

int main(void)
{
   char local[64] = "";
   char *small = malloc(100), *large = malloc(30000000), *live = malloc(200);
   void *small_again = HIDDEN(small), *large_again = HIDDEN(large);
   memset(live, 'x', 200);
   free(small);
   free(large);
   free(small_again);                            // line: twice
   free(large_again);                            // line: large
   free(HIDDEN(0x12345678));                     // line: wild
   free(HIDDEN(-16));                            // line: top
   free(HIDDEN(local));                          // line: stack
   free(HIDDEN(global));                         // line: global
   free(HIDDEN(live + 16));                      // line: interior
   free(HIDDEN(live + 200));                     // line: end
   void* moved = realloc(HIDDEN(live + 1), 300); // line: realloc
   kept = live;

   void *first = malloc(100), *second = malloc(100);
   int unharmed = !moved && first != second && live[16] == 'x' && live[199] == 'x';
   free(first);
   free(second);
   return !unharmed;
}
