// SPDX-License-Identifier: GPL-2.0-or-later
// Ways to call and to leave a function, in one flow of control.

#include "calls.h"

#include <setjmp.h>
#include <stdlib.h>

FUNCTION static long fibonacci(long n)
{
   sink = n;
   return n < 2 ? n : fibonacci(n - 1) ^ (fibonacci(n - 2) * 3);
}

FUNCTION static void recursion(void)
{
   sink = fibonacci(15);
}

// Tail calls when optimised.
static int is_odd(long n);

FUNCTION static int is_even(long n)
{
   return n == 0 ? 1 : is_odd(n - 1);
}

FUNCTION static int is_odd(long n)
{
   return n == 0 ? 0 : is_even(n - 1);
}

FUNCTION static void mutual(void)
{
   sink = is_even(1001);
}

FUNCTION static void last(long n)
{
   work(n);
}

static void (*volatile last_pointer)(long) = last;

FUNCTION static void middle(long n)
{
   last_pointer(n + 1);
}

FUNCTION static void tail_calls(void)
{
   for (long i = 0; i < 30; i++)
      middle(i);
}

FUNCTION static void small(void)
{
   work(3);
}

FUNCTION static void large(void)
{
   work(300);
}

FUNCTION static void pointers(void)
{
   static void (*volatile const table[])(void) = {small, large, small};
   for (int i = 0; i < 99; i++)
      table[i % 3]();
}

FUNCTION static int compare(const void* left, const void* right)
{
   return *(const int*)left - *(const int*)right;
}

FUNCTION static long parse(const char* text)
{
   return strtol(text, NULL, 10);
}

FUNCTION static void library(void)
{
   int numbers[50];
   for (int i = 0; i < 50; i++)
      numbers[i] = (int)parse("17") * i % 50;
   for (int i = 0; i < 3; i++)
      qsort(numbers, 50, sizeof *numbers, compare);
}

// Pairs of conditions, which VEX would merge, and a jump table.
FUNCTION static long classify(long a, long b)
{
   if (a > 90 && b * 3 != 5)
      work(1);
   switch (a % 6) {
   case 0:
      return sink + 1;
   case 1:
      return sink * b;
   case 2:
      return sink - a;
   case 3:
      return sink ^ b;
   case 4:
      return sink | 9;
   default:
      return 0;
   }
}

FUNCTION static void branches(void)
{
   for (long i = 0; i < 100; i++)
      sink = classify(i, i / 2) & 0xFF;
}

__attribute__((cold)) FUNCTION static void complain(const char* text)
{
   sink = (unsigned char)text[0];
}

// A jump table leads to the cold part of a function whose frame is large.
FUNCTION static void dispatch(long kind)
{
   char text[4000] = "";
   switch (kind) {
   case 0:
      sink = 5;
      break;
   case 1:
      sink = sink * 7;
      break;
   case 2:
      complain(text);
      break;
   case 3:
      sink = sink - 1;
      break;
   case 4:
      sink = sink ^ 3;
      break;
   default:
      break;
   }
   sink = (unsigned char)text[sink & 1];
}

FUNCTION static void cold_parts(void)
{
   for (long i = 0; i < 12; i++)
      dispatch(i % 6);
   sink = 0;
}

static jmp_buf escape;

FUNCTION static void descend(int depth)
{
   if (depth == 0 && sink != -1)
      longjmp(escape, 1);
   if (depth > 0)
      descend(depth - 1);
   sink = depth;
}

FUNCTION static void after_jump(void)
{
   work(1000);
}

FUNCTION static void jumps(void)
{
   for (volatile int i = 0; i < 10; i++) {
      if (setjmp(escape) == 0)
         descend(5);
      after_jump();
   }
}

// The last two arguments go on the stack, so the caller's frame is larger than it was at setjmp.
FUNCTION static void wide(long a, long b, long c, long d, long e, long f, long g, long h)
{
   descend((int)(a + b + c + d + e + f + g + h));
}

FUNCTION static void jumps_over_arguments(void)
{
   if (setjmp(escape) == 0)
      wide(0, 0, 0, 0, 0, 0, 1, 1);
   after_jump();
   sink = 0;
}

FUNCTION static void leave(int depth)
{
   if (depth == 0 && sink != -1)
      exit(0);
   if (depth > 0)
      leave(depth - 1);
   sink = depth;
}

FUNCTION static void deep_exit(void)
{
   atexit(large);
   leave(20);
}

MAIN(CASE(recursion), CASE(mutual), CASE(tail_calls), CASE(pointers), CASE(library), CASE(branches),
   CASE(cold_parts), CASE(jumps), CASE(jumps_over_arguments), CASE(deep_exit))
