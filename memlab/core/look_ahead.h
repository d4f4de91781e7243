// SPDX-License-Identifier: GPL-2.0-or-later
// Fetches blocks into the cache before their turn.
//
// A hash table leads to its blocks in no order, so each step misses the cache. Asking for a batch at once
// lets the misses overlap. `rows` is the caller's own table by block id, which is fetched as well.

#pragma once

#include "core/view.h"

enum { BATCH = 16 };

ALWAYS_INLINE void look_ahead_at_block(const View* view, BlockId id, const void* rows, SizeT row_size)
{
   if (view->expect_block && id < view->n_ids) {
      __builtin_prefetch((const UChar*)rows + id * row_size);
      view->expect_block(view, id);
   }
}

// Call it before the word at `index` of a span is looked up.
ALWAYS_INLINE void look_ahead_in_span(
   const View* view, const UWord* words, SizeT index, SizeT count, const void* rows, SizeT row_size)
{
   if (LIKELY(index % BATCH != 0 || index + 2 * BATCH > count || !view->expect_address))
      return;
   for (const UWord* word = words + index + BATCH; word < words + index + 2 * BATCH; word++)
      if (*word - view->lowest < view->extent)
         __builtin_prefetch((const UChar*)rows + view->expect_address(view, *word) * row_size);
}

// For a stack of `count` blocks that wait for their turn. Those from `*fetched` up are in the cache. Lowers
// that mark if it is time, and gives how many lie between the new mark and the old.
ALWAYS_INLINE SizeT look_ahead_in_stack(SizeT* fetched, SizeT count)
{
   if (count > *fetched + 4 * BATCH)
      *fetched = count;
   SizeT n_next = count < *fetched + BATCH ? MIN_OF(*fetched, BATCH) : 0;
   *fetched -= n_next;
   return n_next;
}
