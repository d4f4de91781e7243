// SPDX-License-Identifier: GPL-2.0-or-later
// Fetches blocks into the cache before their turn.
//
// A hash table leads to its blocks in no order, so each step misses the cache. Asking for a batch at once
// lets the misses overlap. `rows` is the caller's own table by block id, which is fetched as well.

#pragma once

#include "core/view.h"

enum { BATCH = 16 };

typedef struct {
   const View* view;
   const void* rows;
   SizeT row_size;
} LookAhead;

static inline void look_ahead_at_words(Addr start, const UWord* words, SizeT count, void* context)
{
   const LookAhead* ahead = context;
   const View* view = ahead->view;
   for (const UWord* word = words; word < words + count; word++)
      if (*word - view->lowest < view->extent)
         __builtin_prefetch((const UChar*)ahead->rows + view->expect_address(view, *word) * ahead->row_size);
}

// The first BATCH of `ids` have their turn now, and were fetched last time. So what they point at is fetched,
// along with the second BATCH themselves.
static inline void look_ahead_at_blocks(LookAhead ahead, const BlockId* ids)
{
   enum { NEAR = 4096, SMALL_BLOCK = 128 };
   const View* view = ahead.view;
   if (ids[0] - ids[BATCH] + NEAR < 2 * NEAR)
      return;
   for (UInt i = BATCH; i < 2 * BATCH && ids[i] < view->n_ids; i++) {
      __builtin_prefetch((const UChar*)ahead.rows + ids[i] * ahead.row_size);
      view->expect_block(view, ids[i]);
   }
   Block block;
   for (UInt i = 0; i < BATCH && ids[i] < view->n_ids; i++)
      if (view_get(view, ids[i], &block) && block.size <= SMALL_BLOCK)
         view_scan(view, &block, look_ahead_at_words, &ahead);
}

// Call it before the word at `index` of a span is looked up.
ALWAYS_INLINE void look_ahead_in_span(
   const View* view, const UWord* words, SizeT index, SizeT count, const void* rows, SizeT row_size)
{
   if (UNLIKELY(index % BATCH == 0 && index + 2 * (SizeT)BATCH <= count && view->expect_address))
      look_ahead_at_words(0, words + index + BATCH, BATCH, &(LookAhead){view, rows, row_size});
}

// For a stack of `count` blocks that wait for their turn: whether it is time to look at the top two batches.
// `*mark` is the count at which it next will be, and starts as 0.
ALWAYS_INLINE Bool look_ahead_is_due(const View* view, SizeT* mark, SizeT count)
{
   if (count < 2 * (SizeT)BATCH || !view->expect_block || (count > *mark && count < *mark + 4 * (SizeT)BATCH))
      return False;
   *mark = count - BATCH;
   return True;
}
