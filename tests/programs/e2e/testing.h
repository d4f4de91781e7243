// SPDX-License-Identifier: GPL-2.0-or-later
// Helpers that keep the optimiser from removing what a test program is there to do.

#ifndef TESTING_H
#define TESTING_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif

// The value counts as used, so its allocation stays, and the call that made it is not a tail call.
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

// Prints the condition and whether it holds, for comparison with the native run.
#define FACT(...) printf("%s: %s\n", (__VA_ARGS__) ? "true" : "FALSE", #__VA_ARGS__)

// A number that the compiler cannot see through.
static inline size_t opaque(size_t number)
{
   __asm__ volatile("" : "+r"(number));
   return number;
}

static inline int mode_is(char** argv, const char* mode)
{
   return argv[1] && strcmp(argv[1], mode) == 0;
}

#endif
