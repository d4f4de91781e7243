// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the blocks of --sample. Each byte has the same small chance to be chosen, whatever came before it,
// and a block is recorded if any of its bytes is.

#pragma once

#include "native/recording/state.h"

enum { N_WATCH_COUNTS = 1 << 16, WATCH_SHIFT = 12 };

// A free needs a look at the map only if its page's count is above 0. Unless blocks are sampled, the mask is
// 0, and the one count that is then in use is above 0 while there is a recording.
typedef struct {
   UWord mask;
   UChar counts[N_WATCH_COUNTS];
} Watched;

extern HIDDEN Watched watched;

ALWAYS_INLINE Bool sampling_skips_free(const void* block)
{
   return !__atomic_load_n(&watched.counts[(Addr)block >> WATCH_SHIFT & watched.mask], __ATOMIC_RELAXED);
}

// The test of the quickest path. It never gives True unless blocks are sampled.
ALWAYS_INLINE Bool sampling_skips(SizeT size)
{
   size += size == 0;
   // An earlier recording may have left a count.
   if (this_thread.until_sample <= size || !watched.mask)
      return False;
   this_thread.until_sample -= size;
   return True;
}

// For a block that sampling_skips has not skipped.
Bool sampling_chooses(SizeT size);

// What a chosen block stands for: its size and 1, each divided by its chance. Blocks have FRACTION_BITS.
Amount sampling_weight(SizeT size);

void sampling_watch(Addr start);
void sampling_unwatch(Addr start);

void sampling_start(void);
void sampling_stop(void);
void sampling_reseed(void);
