// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a block in the profile after an --ignore-fn has resized it, until it is freed.

#include "core/accounts/ignored_reallocs.h"

#include "core/support/word_map.h"

Amount kept_by_ignored_reallocs;

static WordMap former_by_start; // from where the block is now, to its BlockAccount before

static void release(Addr start)
{
   BlockAccount* former = (BlockAccount*)word_map_get(&former_by_start, start);
   if (!former)
      return;
   word_map_remove(&former_by_start, start);
   SizeT bytes = former->size - former->lent;
   kept_by_ignored_reallocs.bytes -= bytes;
   kept_by_ignored_reallocs.blocks--;
   heap_adjust(former->site, -(Long)bytes, -1, -(Long)former->extra);
   VG_(free)(former);
}

static void follow(BlockEvent event, Site* site, Addr start, SizeT size)
{
   static Addr moving;
   if (site->heap != &ignored_heap)
      return;
   if (event == BLOCK_FREED)
      release(start);
   else if (event == BLOCK_RESIZED_FROM)
      moving = start;
   else if (event == BLOCK_RESIZED_TO && start != moving)
      word_map_move(&former_by_start, moving, start);
}

void ignored_realloc_keep(const BlockAccount* old, const BlockAccount* replacement)
{
   static Bool is_listening;
   if (!is_listening)
      heaps_listen(follow);
   is_listening = True;

   site_count_free(BLOCK_FREED, old->site, old->start, old->size);
   BlockAccount* former = VG_(malloc)("memlab.ignored", sizeof(BlockAccount));
   *former = *old;
   *word_map_slot(&former_by_start, replacement->start) = (UWord)former;
   kept_by_ignored_reallocs.bytes += old->size - old->lent;
   kept_by_ignored_reallocs.blocks++;
}
