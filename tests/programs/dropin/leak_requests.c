// SPDX-License-Identifier: GPL-2.0-or-later
// Runs every leak request of memcheck.h while leaks appear, grow and are freed again.
#include "dropin.h"

#include <valgrind/memcheck.h>

static uintptr_t hidden[8];
static void* volatile roots[4];
static void* volatile guarded[2];

#define STEP(title, request)                \
   do {                                     \
      VALGRIND_PRINTF("step: %s\n", title); \
      scrub();                              \
      request;                              \
      show_counts();                        \
   } while (0)

FRAME void show_counts(void)
{
   unsigned long lost, possible, reachable, suppressed;
   VALGRIND_COUNT_LEAKS(lost, possible, reachable, suppressed);
   VALGRIND_PRINTF("bytes: %lu %lu %lu %lu\n", lost, possible, reachable, suppressed);
   VALGRIND_COUNT_LEAK_BLOCKS(lost, possible, reachable, suppressed);
   VALGRIND_PRINTF("blocks: %lu %lu %lu %lu\n", lost, possible, reachable, suppressed);
}

FRAME void lose_pair(int slot)
{
   void* parent = calloc(1, 100);
   store(parent, 0, malloc(11));
   hidden[slot] = hide(parent);
}

FRAME void free_pair(int slot)
{
   void** parent = (void**)reveal(hidden[slot]);
   free(parent[0]);
   free((void*)parent);
}

FRAME void hold_some(void)
{
   roots[0] = malloc(2000);
   roots[1] = inside(calloc(1, 300), 50);
   guarded[0] = malloc(41);
   guarded[1] = malloc(42);
}

FRAME void lose_suppressed(void)
{
   used(malloc(5000));
}

FRAME void search_after_each_change(int rounds)
{
   for (int round = 0; round < rounds; round++) {
      lose_pair(round);
      STEP("added, one more pair", VALGRIND_DO_ADDED_LEAK_CHECK);
   }
   STEP("added, nothing new", VALGRIND_DO_ADDED_LEAK_CHECK);
   free_pair(0);
   STEP("counts alone do not search", (void)0);
   STEP("changed, one pair freed", VALGRIND_DO_CHANGED_LEAK_CHECK);
   free_pair(1);
   STEP("added, one pair freed", VALGRIND_DO_ADDED_LEAK_CHECK);
   free_pair(2);
   roots[0] = NULL;
   STEP("changed, all pairs freed and a root dropped", VALGRIND_DO_CHANGED_LEAK_CHECK);
}

FRAME void hide_roots(void)
{
   (void)VALGRIND_MAKE_MEM_NOACCESS(&guarded[0], sizeof(void*));
   (void)VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(&guarded[1], sizeof(void*));
   STEP("roots hidden", VALGRIND_DO_LEAK_CHECK);
   (void)VALGRIND_MAKE_MEM_DEFINED(&guarded[0], sizeof(void*));
   (void)VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(&guarded[1], sizeof(void*));
   STEP("roots shown again", VALGRIND_DO_CHANGED_LEAK_CHECK);
}

int main(void)
{
   STEP("empty heap", VALGRIND_DO_LEAK_CHECK);
   hold_some();
   lose_suppressed();
   STEP("quick", VALGRIND_DO_QUICK_LEAK_CHECK);
   STEP("full", VALGRIND_DO_LEAK_CHECK);
   search_after_each_change(3);
   hide_roots();
   VALGRIND_CLO_CHANGE("--show-leak-kinds=possible");
   VALGRIND_CLO_CHANGE("--errors-for-leak-kinds=none");
   STEP("options changed", VALGRIND_DO_LEAK_CHECK);
   VALGRIND_PRINTF("errors: %u\n", VALGRIND_COUNT_ERRORS);
   return 0;
}
