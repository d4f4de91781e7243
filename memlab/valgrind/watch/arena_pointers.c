// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the words in which a pool keeps the address of its arena.

#include "watch/arena_pointers.h"

#include "capture/stacks.h"
#include "heap/allocator.h"
#include "platform/system.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"

enum { POOL_OBJECT_SIZE = 256, MAX_GLOBALS_SIZE = 256 << 10, MAX_SEARCHES_OF_GLOBALS = 4 };

typedef struct {
   BlockTable* table;
   Addr arena;
} Wanted;

static void note_matches(Addr start, Addr end, void* context)
{
   const Wanted* wanted = context;
   for (Addr word = VG_ROUNDUP(start, sizeof(Addr)); word + sizeof(Addr) <= end; word += sizeof(Addr))
      if (*(const Addr*)word == wanted->arena)
         *word_map_slot(&wanted->table->arena_pointers, word) = wanted->arena;
}

// Stacks are left out. A slot there may hold the arena's address now, and a true pointer to the block later.
static void search_globals(Wanted* wanted)
{
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      const NSegment* segment = VG_(am_find_nsegment)(starts[i]);
      Bool is_plain = segment->kind == SkAnonC || VKI_S_ISREG(segment->mode);
      if (!is_plain || !segment->hasW || stacks_is_on_any_stack(segment->end) || regions_run_at(starts[i]))
         continue;
      SizeT length = MIN_OF(segment->end + 1 - starts[i], MAX_GLOBALS_SIZE);
      system_for_each_readable(starts[i], starts[i] + length, note_matches, wanted);
   }
   VG_(free)(starts);
}

void arena_pointers_find(BlockTable* table, const WatchedCall* call, Addr block, SizeT size)
{
   // A wrapper around malloc has no arena, and whatever it keeps is a true reference.
   Slot slot;
   Bool fills_its_host = allocator_block_around(block, &slot) && slot_block_size(&slot) / 2 < size;
   if (fills_its_host || former_blocks_include(&table->former, block))
      return;
   Wanted wanted = {table, block};
   for (UInt i = 0; i < call->watcher->n_arguments; i++)
      if (system_is_readable(call->arguments[i], sizeof(Addr)))
         system_for_each_readable(
            call->arguments[i], call->arguments[i] + POOL_OBJECT_SIZE, note_matches, &wanted);

   if (table->n_searches_of_globals < MAX_SEARCHES_OF_GLOBALS) {
      table->n_searches_of_globals++;
      search_globals(&wanted);
   }
}
