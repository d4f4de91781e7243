// SPDX-License-Identifier: GPL-2.0-or-later
// Counts each allocation and free in a lane. The inline functions serve a plain recording.

#pragma once

#include "native/recording/lanes.h"
#include "native/recording/recording.h"

void tally_settle(Tally* tally, const Books* books);
void accounts_note_peak(Lane* lane);

ALWAYS_INLINE void tally_change_live(Lane* lane, Tally* tally, Amount change)
{
   if (UNLIKELY(tally->stamp != __atomic_load_n(&lane->books->stamp, __ATOMIC_RELAXED)))
      tally_settle(tally, lane->books);
   amount_add(&tally->live, change);
   lane->balance += (Long)change.bytes;
}

ALWAYS_INLINE void accounts_look_for_peak(Lane* lane)
{
   const Books* books = lane->books;
   if (UNLIKELY(__atomic_load_n(&books->live, __ATOMIC_RELAXED) + lane->balance >
          __atomic_load_n(&books->level, __ATOMIC_RELAXED)))
      accounts_note_peak(lane);
}

// `weight` is what the block counts for.
ALWAYS_INLINE void tally_count_allocation(Lane* lane, Tally* tally, Addr start, SizeT size, Amount weight)
{
   tally_change_live(lane, tally, weight);
   amount_add(&tally->allocated, weight);
   amount_add(&lane->totals->allocated, weight);
   amount_add(&lane->record->by_size[size <= 1 ? 0 : 64 - __builtin_clzll(size - 1)], weight);
   if (UNLIKELY(size < tally->min_size))
      tally->min_size = size;
   if (UNLIKELY(size > tally->max_size))
      tally->max_size = size;
   lane->last_allocated = start;
}

ALWAYS_INLINE void tally_count_free(Lane* lane, Tally* tally, Addr start, Amount weight)
{
   accounts_look_for_peak(lane);
   tally_change_live(lane, tally, (Amount){-weight.bytes, -weight.blocks});
   amount_add(&lane->totals->freed, weight);
   tally->temporary += lane->last_allocated == start;
   lane->last_allocated = 0;
}

// These two serve any recording and any block.
void accounts_add(Lane* lane, Tally* tally, Addr start, SizeT size);
void accounts_remove(Lane* lane, Tally* tally, Addr start, SizeT size);

// Changes a live amount without counting an allocation or a free.
void accounts_adjust(Lane* lane, Tally* tally, Amount change);

// After the old block of a realloc is removed and the new one added.
void accounts_note_realloc(Tally* tally, SizeT old_size, SizeT size);

ALWAYS_INLINE Bool lane_spend(Lane* lane, SizeT size)
{
   return (lane->credit -= (Long)size + CREDIT_OF_A_CHANGE) >= 0;
}

ALWAYS_INLINE void accounts_add_plainly(Lane* lane, Tally* tally, Addr start, SizeT size)
{
   if (LIKELY(lane_spend(lane, size)))
      tally_count_allocation(lane, tally, start, size, (Amount){size, 1});
   else
      accounts_add(lane, tally, start, size);
}

ALWAYS_INLINE void accounts_remove_plainly(Lane* lane, Tally* tally, Addr start, SizeT size)
{
   if (LIKELY(lane_spend(lane, size)) && LIKELY(!tally->record.flags))
      tally_count_free(lane, tally, start, (Amount){size, 1});
   else
      accounts_remove(lane, tally, start, size);
}

void accounts_start(void);
void accounts_publish(Lane* lane);
void accounts_inherit(void);

// Calls back for the alarms that the calling thread has set off.
void accounts_ring_alarms(void);
