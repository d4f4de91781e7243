// SPDX-License-Identifier: GPL-2.0-or-later
// Binary search in a sorted vector.

#pragma once

#include "core/support/vector.h"

// How many of the first elements meet the condition, in which `item` points at one. No later one may meet it.
#define vector_bisect(vector, item, condition)                            \
   ({                                                                     \
      SizeT n_met = 0;                                                    \
      for (SizeT high = (vector)->count; n_met < high;) {                 \
         SizeT middle = n_met + (high - n_met) / 2;                       \
         __typeof__((vector)->items + 0) item = (vector)->items + middle; \
         if (condition)                                                   \
            n_met = middle + 1;                                           \
         else                                                             \
            high = middle;                                                \
      }                                                                   \
      n_met;                                                              \
   })
