// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what the allocator options let a program see: fill bytes, alignment and reuse of a freed address.
#include "dropin.h"

static void* volatile dangling;

FRAME void show_fills(void)
{
   volatile unsigned char* block = (unsigned char*)used(malloc(40));
   printf("fresh %02x %02x\n", block[0], block[39]);
   memset((void*)block, 1, 40);
   block = (unsigned char*)used(realloc((void*)block, 400));
   printf("grown %02x %02x %02x\n", block[39], block[40], block[399]);
   free(used((void*)block));
   printf("freed %02x %02x\n", block[0], block[399]);
   block = (unsigned char*)used(calloc(1, 40));
   printf("zeroed %02x %02x\n", block[0], block[39]);
   free((void*)block);
}

FRAME void show_alignment(void)
{
   uintptr_t low_bits = 0;
   for (size_t size = 1; size < 300; size += 7) {
      void* block = used(malloc(size));
      low_bits |= (uintptr_t)block;
      free(block);
   }
   printf("aligned to 128: %d\n", low_bits % 128 == 0);
}

// The lost block looks reachable if it takes the address that `dangling` still holds.
FRAME void show_reuse(void)
{
   dangling = malloc(777);
   free(dangling);
   for (int i = 0; i < 1000; i++) {
      void* block = used(malloc(777));
      if (block == dangling) {
         puts("reused");
         return;
      }
      free(block);
   }
   puts("not reused");
}

int main(void)
{
   show_reuse();
   show_fills();
   show_alignment();
   return 0;
}
