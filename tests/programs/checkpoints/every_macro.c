/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Uses all of memlab.h, in the language that C89 and C++98 share. */
/* lint-flags: -Imemlab */

#include <memlab.h>

#include <stdio.h>
#include <stdlib.h>

static int n_labels;
static void* volatile pointer;

static const char* label(void)
{
   n_labels++;
   return "label";
}

static void leak(void)
{
   pointer = malloc(77);
   pointer = &n_labels;
}

static void show(const char* name, size_t value)
{
   printf("%s=%d ", name, value == 0 ? 0 : value == 1 ? 1 : 2);
}

int main(void)
{
   struct memlab_totals totals;
   memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
   leak();
   show("lost", MEMLAB_LEAK_SCOPE_END(scope, label()));
   show("checkpoint", MEMLAB_CHECKPOINT(label()));
   MEMLAB_STOP_PROFILING();
   MEMLAB_START_PROFILING();
   MEMLAB_GET_TOTALS(&totals);
   show("live", totals.live > 0);
#ifdef __cplusplus
   {
      memlab::LeakScope ended_early("early");
      memlab::LeakScope ended_by_destructor("destructor");
      leak();
      show("early", ended_early.end());
      leak();
      show("repeated", ended_early.end());
   }
#endif
   printf("running=%d labels=%d\n", MEMLAB_IS_RUNNING(), n_labels);
   return 0;
}
