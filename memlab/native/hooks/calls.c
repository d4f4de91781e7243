// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of a call that are rare, or that a plain recording does not need.

#include "native/hooks/calls.h"

#include "native/recording/event_queue.h"
#include "native/recording/scopes.h"

Tally* call_choose_tally(const Callee* callee, SizeT size, const StackStart* start, UWord tag)
{
   if (UNLIKELY(!real.is_bound))
      hooks_start();
   if (!recording_is_on() || (recorder.sample_bytes && (sampling_skips(size) || !sampling_chooses(size))))
      return NULL;
   Lane* lane = lane_of_this_thread();
   if (!lane)
      return NULL;
   UInt flags = recorder.is_profiling ? 0 : SITE_IS_IGNORED;
   tag = flags ? ~tag : tag;
   Tally* tally = known_stacks_recall(&lane->known, start, tag);
   return tally ? tally : lane_learn_stack(lane, callee, start, tag, flags);
}

static void count_free(Addr start, MappedBlock block)
{
   Lane* lane = block.site_plus_1 ? lane_of_this_thread() : NULL;
   Tally* tally = lane ? lane_tally(lane, block.site_plus_1 - 1) : NULL;
   if (tally)
      accounts_remove(lane, tally, start, block.size);
}

Bool call_map_block(Addr start, SizeT size, UInt site)
{
   MappedBlock displaced = {0};
   if (UNLIKELY(!block_map_add(&this_thread.lane->supply, start, size, site, &displaced))) {
      recording_lacks_memory();
      return False;
   }
   if (UNLIKELY(displaced.site_plus_1))
      count_free(start, displaced);
   return True;
}

static Bool enter(Addr start, SizeT size, UInt site)
{
   if (!block_map_add_quickly(start, size, site) && !call_map_block(start, size, site))
      return False;
   sampling_watch(start);
   if (recorder.has_scopes)
      scopes_note_block(start, True);
   return True;
}

MappedBlock call_take_with_care(Addr start)
{
   MappedBlock block = recording_is_on() ? block_map_take(start) : (MappedBlock){0};
   if (block.site_plus_1) {
      sampling_unwatch(start);
      if (recorder.has_scopes)
         scopes_note_block(start, False);
   }
   return block;
}

static LoggedBlock logged(OldBlock old)
{
   return (LoggedBlock){old.block.site_plus_1 - 1, old.start, old.block.size};
}

// `old` is the block that it replaces, which the accounts no longer have.
static void add_with_care(Tally* tally, Addr start, SizeT size, OldBlock old)
{
   Bool is_entered = tally && start && enter(start, size, tally->record.number);
   if (is_entered)
      accounts_add(this_thread.lane, tally, start, size);
   if (recorder.logs_events) {
      LoggedBlock before = logged(old);
      event_queue_add(old.block.site_plus_1 ? &before : NULL,
         is_entered ? &(LoggedBlock){tally->record.number, start, size} : NULL);
   }
}

void call_add_block_with_care(Tally* tally, Addr start, SizeT size)
{
   add_with_care(tally, start, size, (OldBlock){0});
}

void call_remove_block_with_care(Addr start)
{
   call_end_resize_with_care(NULL, (OldBlock){start, call_take_with_care(start)}, NULL, 0, 0);
}

// The interrupted hook may be in the middle of changing the lane, so only the live amounts are put right.
void call_remove_nested_block(Addr start)
{
   MappedBlock block = recording_is_on() ? block_map_take(start) : (MappedBlock){0};
   if (!block.site_plus_1)
      return;
   sampling_unwatch(start);
   Lane* lane = this_thread.generation == recorder.generation ? this_thread.lane : NULL;
   Tally* tally = lane ? site_index_get(&lane->tallies, block.site_plus_1 - 1) : NULL;
   if (tally && !tally->record.flags)
      tally_count_free(
         lane, tally, start, recorder.sample_bytes ? sampling_weight(block.size) : (Amount){block.size, 1});
}

void call_cancel_resize(OldBlock old)
{
   if (old.block.site_plus_1 && lane_of_this_thread())
      enter(old.start, old.block.size, old.block.site_plus_1 - 1);
}

void call_end_resize_with_care(Tally* tally, OldBlock old, void* block, SizeT size, SizeT kept)
{
   count_free(old.start, old.block);
   if (block && tally && recorder.clears_blocks)
      clear_block(block, kept, size);
   add_with_care(tally, (Addr)block, size, old);
   // Under --sample, the old block is seldom known. The bytes that it kept are then as near as we get.
   Bool had_block = recorder.sample_bytes ? old.start != 0 : old.block.site_plus_1 != 0;
   if (block && tally && had_block)
      accounts_note_realloc(tally,
         old.block.site_plus_1 ? old.block.size
            : kept == KEEP_ALL ? 0
                               : kept,
         size);
}
