// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a block in the profile after an --ignore-fn has resized it, until it is freed.

#include "core/accounts/ignored_reallocs.h"

static void release(Ledger* ledger, Addr start)
{
   IgnoredReallocs* state = &ledger->ignored_reallocs;
   BlockAccount* former = (BlockAccount*)word_map_get(&state->former_by_start, start);
   if (!former)
      return;
   word_map_remove(&state->former_by_start, start);
   SizeT bytes = former->size - former->lent;
   state->kept.bytes -= bytes;
   state->kept.blocks--;
   heap_adjust(ledger, former->site, -(Long)bytes, -1, -(Long)former->extra);
   host_free(former);
}

void ignored_reallocs_follow(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size)
{
   IgnoredReallocs* state = &ledger->ignored_reallocs;
   if (site->heap != &ledger->ignored_heap)
      return;
   if (event == BLOCK_FREED)
      release(ledger, start);
   else if (event == BLOCK_RESIZED_FROM)
      state->moving = start;
   else if (event == BLOCK_RESIZED_TO && start != state->moving)
      word_map_move(&state->former_by_start, state->moving, start);
}

void ignored_realloc_keep(Ledger* ledger, const BlockAccount* old, const BlockAccount* replacement)
{
   IgnoredReallocs* state = &ledger->ignored_reallocs;
   state->is_in_use = ledger->has_listeners = True;

   site_count_free(ledger, BLOCK_FREED, old->site, old->start, old->size);
   BlockAccount* former = host_alloc(sizeof(BlockAccount));
   *former = *old;
   *word_map_slot(&state->former_by_start, replacement->start) = (UWord)former;
   state->kept.bytes += old->size - old->lent;
   state->kept.blocks++;
}
