// SPDX-License-Identifier: GPL-2.0-or-later
// Clears recycled blocks. A stale pointer in a part that the program never writes would hide a leak.

#pragma once

#include "native/hooks/real.h"

// A longer block may have pages that were never touched, and clearing must not make those resident.
enum { LONGEST_PLAIN_CLEARING = 2048 };

void clearing_start(void);

void clear_pages(UChar* block, SizeT from, SizeT size);

// Leaves the bytes before `from` alone.
ALWAYS_INLINE void clear_block(void* block, SizeT from, SizeT size)
{
   if (from >= size)
      return;
   if (from == 0 && size <= 64 && MAX_OF(size, real.least_room) >= 16) {
      size = MAX_OF(size, 16);
      // Four stores that may overlap, with no branch on the size.
      SizeT inner = size > 32 ? 16 : 0;
      __builtin_memset(block, 0, 16);
      __builtin_memset((UChar*)block + inner, 0, 16);
      __builtin_memset((UChar*)block + size - 16 - inner, 0, 16);
      __builtin_memset((UChar*)block + size - 16, 0, 16);
   } else if (LIKELY(size - from <= LONGEST_PLAIN_CLEARING))
      memset((UChar*)block + from, 0, size - from);
   else
      clear_pages(block, from, size);
}
