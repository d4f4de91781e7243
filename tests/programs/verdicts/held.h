// SPDX-License-Identifier: GPL-2.0-or-later
// For programs that hold blocks in unusual ways. With the argument "leak" they also lose some, much alike.

#pragma once

#include <stdint.h>

#include "../e2e/testing.h"

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), abort()))

// Overwrites what the calls so far have left below the caller's frame.
OWN_FRAME static void scrub(void)
{
   volatile char zeros[16384];
   for (size_t i = 0; i < sizeof zeros; i++)
      zeros[i] = 0;
}
