// SPDX-License-Identifier: GPL-2.0-or-later
// What the GPU pipelines share.

#pragma once

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024, FRAME_BYTES = 4 * SIDE * SIDE, N_FRAMES = 10 };

#define CHECK(condition)                                                 \
   do {                                                                  \
      if (!(condition)) {                                                \
         fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
         exit(2);                                                        \
      }                                                                  \
   } while (0)
