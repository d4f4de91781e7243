// SPDX-License-Identifier: GPL-2.0-or-later
// Leaks one block, and needs nothing but the installed header.

#include <memlab.h>
#include <stdio.h>
#include <stdlib.h>

void* volatile block;

static void forget_block(void)
{
   block = calloc(1, 1337);
   block = NULL;
}

int main(void)
{
   forget_block();
   printf("under memlab: %d\n", (int)MEMLAB_IS_RUNNING());
   return 0;
}
