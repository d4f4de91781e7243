// SPDX-License-Identifier: GPL-2.0-or-later
// The blocks of the open leak scopes.

#include "native/recording/scopes.h"

#include "native/recording/state.h"

static struct {
   UWord newest;
   WordMap open;
   WordMap by_block; // the newest scope when the block was made
} scopes;

UWord scope_begin(void)
{
   Addr outer = recording_enter_and_lock();
   UWord scope = ++scopes.newest;
   *word_map_slot(&scopes.open, scope) = True;
   recorder.has_scopes = True;
   gate_set(recording_is_on());
   recording_unlock_and_leave(outer);
   return scope;
}

Bool scope_is_open(UWord scope)
{
   Addr outer = recording_enter_and_lock();
   Bool is_open = scope && word_map_get(&scopes.open, scope);
   recording_unlock_and_leave(outer);
   return is_open;
}

void scope_end(UWord scope)
{
   Addr outer = recording_enter_and_lock();
   word_map_remove(&scopes.open, scope);
   if (scopes.open.count == 0) {
      word_map_free(&scopes.by_block);
      recorder.has_scopes = False;
      gate_set(recording_is_on());
   }
   recording_unlock_and_leave(outer);
}

Bool scopes_have_blocks(void)
{
   return scopes.by_block.count > 0;
}

Bool scope_has_block(UWord scope, Addr start)
{
   return word_map_get(&scopes.by_block, start) >= scope;
}

void scopes_note_block(Addr start, Bool is_live)
{
   recording_lock();
   if (!is_live)
      word_map_remove(&scopes.by_block, start);
   else if (recorder.has_scopes)
      *word_map_slot(&scopes.by_block, start) = scopes.newest;
   recording_unlock();
}
