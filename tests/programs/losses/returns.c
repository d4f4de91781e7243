// SPDX-License-Identifier: GPL-2.0-or-later
// Returns for which optimised code has no instruction, and lines that only look like them.

#include <stdlib.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))
#define LEAVE_IF(test) \
   if (test)           \
   return

static volatile int sink;

OPAQUE static int use(void* pointer, int value)
{
   __asm__ volatile("" : "+r"(value) : "r"(pointer) : "memory");
   return value;
}

OPAQUE static void guarded(void)
{
   char* text = malloc(201);
   if (use(text, 1))
      return; // guarded
   free(text);
}

INLINED int after_a_call(void)
{
   char* text = malloc(202);
   use(text, ';'); /* a comment, and then
   return 1; */
   return 7;       // after a call
}

OPAQUE static void in_a_macro(void)
{
   char* text = malloc(203);
   LEAVE_IF(use(text, 1)); // in a macro
   free(text);
}

// The guard's test is the last thing that runs, but its return does not.
OPAQUE static void past_a_guard(void)
{
   char* text = malloc(204);
   if (use(text, 0)) // past a guard
      return;
   if (use(text, 1) == 0) { // then another test
      free(text);
      return;
   }
}

// Either return leaves without a further call.
OPAQUE static void one_of_two(int which)
{
   char* text = malloc(which ? 205 : 206);
   use(text, 0);
   if (sink == which)
      return; // first of two
   if (sink + 1 == which)
      return; // second of two
   free(text);
}

OPAQUE static void in_a_block(void)
{
   {
      char* text = malloc(207);
      use(text, 0); // in a block
   }
   use(NULL, 0);
}

OPAQUE static char* make(void)
{
   char* text = malloc(208);
   use(text, 0);
   return text;
}

OPAQUE static void ignore_by_a_jump(void)
{
   use(NULL, 0);
   make(); // ignored
}

int main(void)
{
   ignore_by_a_jump();
   guarded();
   use(NULL, after_a_call());
   in_a_macro();
   past_a_guard();
   one_of_two(use(NULL, 0));
   one_of_two(use(NULL, 1));
   in_a_block();
   // Wipes the stack.
   char room[4096] = {0};
   return use(room, 0);
}
