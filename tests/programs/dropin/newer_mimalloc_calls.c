// SPDX-License-Identifier: GPL-2.0-or-later
// Uses the newer functions of mimalloc, most of which also tell block sizes, and loses four blocks.
#include "dropin.h"
#include "newer_mimalloc.h"

FRAME void tell_sizes(void)
{
   size_t before = 1;
   size_t granted = 0;
   size_t last = 0;
   char* block = mi_urealloc(NULL, 100, &before, &granted);
   REQUIRE(before == 0 && granted >= 100 && granted < 200);
   block[99] = 'x';
   last = granted;
   block = mi_urealloc(block, 5000, &before, &granted);
   REQUIRE(before == last && granted >= 5000 && block[99] == 'x');
   mi_ufree(block, &before);
   REQUIRE(before == granted);

   block = mi_uzalloc_aligned(300, 256, &granted);
   REQUIRE((uintptr_t)block % 256 == 0 && granted >= 300 && granted < 5000 && block[299] == 0);
   mi_ufree(block, NULL);
   mi_free_small(mi_umalloc_small(16, NULL));
   NO_TAIL_CALL();
}

FRAME void lose_blocks(void)
{
   size_t granted;
   used(mi_umalloc(1001, &granted));
   used(mi_theap_realloc(mi_theap_get_default(), mi_umalloc(10, NULL), 1002));
   used(mi_ucalloc(17, 59, &granted));
   used(mi_umalloc_aligned(1004, 64, &granted));
}

int main(void)
{
   tell_sizes();
   lose_blocks();
   puts("done");
   return 0;
}
