// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the words in which a pool keeps the address of its arena.

#include "watch/arena_pointers.h"

#include "heap/allocator.h"

#include "pub_tool_debuginfo.h"

enum { POOL_OBJECT_SIZE = 256, MAX_GLOBALS_SIZE = 256 << 10, MAX_SEARCHES_OF_GLOBALS = 16 };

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

void arena_pointers_find(BlockTable* table, const WatchedCall* call, Addr function, Addr block, SizeT size)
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

   if (table->n_searches_of_globals == MAX_SEARCHES_OF_GLOBALS)
      return;
   table->n_searches_of_globals++;
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), function);
   if (object) {
      Addr globals = VG_(DebugInfo_get_bss_avma)(object);
      SizeT length = MIN_OF(VG_(DebugInfo_get_bss_size)(object), MAX_GLOBALS_SIZE);
      system_for_each_readable(globals, globals + length, note_matches, &wanted);
   }
}
