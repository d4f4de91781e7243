// SPDX-License-Identifier: GPL-2.0-or-later
// A library with only the names of newer_mimalloc.h, for systems with an older mimalloc. None of them may
// run.
#include "dropin.h"

#define NEVER_RUNS(name) \
   FRAME void name(void) \
   {                     \
      REQUIRE(!#name);   \
   }

NEVER_RUNS(mi_usable_size)
NEVER_RUNS(mi_umalloc)
NEVER_RUNS(mi_umalloc_small)
NEVER_RUNS(mi_umalloc_aligned)
NEVER_RUNS(mi_uzalloc_aligned)
NEVER_RUNS(mi_ucalloc)
NEVER_RUNS(mi_urealloc)
NEVER_RUNS(mi_ufree)
NEVER_RUNS(mi_free_small)
NEVER_RUNS(mi_theap_realloc)

void* mi_theap_get_default(void)
{
   return NULL;
}
