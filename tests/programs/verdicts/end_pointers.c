// SPDX-License-Identifier: GPL-2.0-or-later
// A stack that grows down is known by its end and a negative bound. The lost blocks have end pointers too.

#include "held.h"

static volatile struct {
   char* end;
   int bound;
} stack, full_buffer, other_bound;

OWN_FRAME static void build(int leaks)
{
   void* volatile* slots = calloc(1, 200);
   slots[24] = malloc(101);
   stack.end = (char*)slots + 200;
   stack.bound = -192;
   if (!leaks)
      return;
   full_buffer.end = (char*)malloc(1001) + 1001;
   full_buffer.bound = 1001;
   other_bound.end = (char*)malloc(1002) + 1002;
   other_bound.bound = -1;
}

int main(int argc, char** argv)
{
   build(argc > 1 && !strcmp(argv[1], "leak"));
   scrub();
   return 0;
}
