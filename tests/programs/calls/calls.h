// SPDX-License-Identifier: GPL-2.0-or-later
// Functions that stay functions, and a main that runs the case named by its argument.

#pragma once

#include <stdio.h>
#include <string.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif

static volatile long sink;

// About 5 instructions a round when optimised.
FUNCTION static void work(long rounds)
{
   for (long i = 0; i < rounds; i++)
      sink = sink + 1;
}

typedef struct {
   const char* name;
   void (*run)(void);
} Case;

#define CASE(name) \
   {               \
#name, name  \
   }

#define MAIN(...)                                               \
   int main(int argc, char** argv)                              \
   {                                                            \
      static const Case cases[] = {__VA_ARGS__};                \
      for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) \
         if (argc == 1 || strcmp(argv[1], cases[i].name) == 0)  \
            cases[i].run();                                     \
      work(7);                                                  \
      return 0;                                                 \
   }
