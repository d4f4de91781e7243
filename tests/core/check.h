// SPDX-License-Identifier: GPL-2.0-or-later
// What a native unit test needs: checks that say where they failed, and seeded random numbers.

#pragma once

#include "core/base.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                               \
   do {                                                                                \
      if (!(condition)) {                                                              \
         (void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
         exit(1);                                                                      \
      }                                                                                \
   } while (0)

// Below `limit`. The same seed gives the same numbers everywhere.
static inline ULong random_below(ULong* seed, ULong limit)
{
   *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
   return (*seed >> 24) % limit;
}
