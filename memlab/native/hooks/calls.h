// SPDX-License-Identifier: GPL-2.0-or-later
// The steps that a hook takes around a call of the allocator.
//
// A block counts from the return of the call that makes it, and until the start of the call that frees it:
// another thread may be given its address before that call returns. The stack is found first, so that the
// deep frames of a walk never hold the new block's address.

#pragma once

#include "config.h"
#include "native/hooks/clearing.h"
#include "native/hooks/real.h"
#include "native/hooks/stay.h"
#include "native/recording/accounts.h"
#include "native/recording/callees.h"
#include "native/recording/sampling.h"

#define RETURN_ADDRESS ((Addr)__builtin_return_address(0))

// For `kept`, the bytes at a new block's start that must not be cleared.
#define KEEP_ALL (~(SizeT)0)

typedef struct {
   Tally* tally; // NULL if the new block is not to be recorded
   Bool is_plain;
} Call;

Tally* call_choose_tally(const Callee* callee, SizeT size, const StackStart* start, UWord tag);

// False if the thread is in a hook already. Otherwise end with stay_end.
ALWAYS_INLINE Bool call_begin(Call* call, const Callee* callee, SizeT size, Addr caller)
{
   StackStart start;
   stack_start_here(&start);
   if (!stay_begin(start.sp))
      return False;
   UWord tag = caller + (Addr)callee;
   call->is_plain = recording_is_plain();
   if (UNLIKELY(!call->is_plain)) {
      call->tally = call_choose_tally(callee, size, &start, tag);
      return True;
   }
   call->tally = known_stacks_recall(&this_thread.lane->known, &start, tag);
   if (UNLIKELY(!call->tally))
      call->tally = lane_learn_stack(this_thread.lane, callee, &start, tag, 0);
   return True;
}

// False if there is no memory.
Bool call_map_block(Addr start, SizeT size, UInt site);
void call_add_block_with_care(Tally* tally, Addr start, SizeT size);

// `block` may be NULL.
ALWAYS_INLINE void call_add_block(const Call* call, void* block, SizeT size, SizeT kept)
{
   if (UNLIKELY(!block) || UNLIKELY(!call->tally))
      return;
   if (kept != KEEP_ALL && LIKELY(recorder.clears_blocks))
      clear_block(block, kept, size);
   UInt site = call->tally->record.number;
   if (UNLIKELY(!call->is_plain))
      call_add_block_with_care(call->tally, (Addr)block, size);
   else if (LIKELY(block_map_add_quickly((Addr)block, size, site)) || call_map_block((Addr)block, size, site))
      accounts_add_plainly(this_thread.lane, call->tally, (Addr)block, size);
}

void call_remove_block_with_care(Addr start);

ALWAYS_INLINE void call_count_free(Addr start, MappedBlock block)
{
   Lane* lane = this_thread.lane;
   Tally* tally = LIKELY(block.site_plus_1) ? lane_tally(lane, block.site_plus_1 - 1) : NULL;
   if (LIKELY(tally))
      accounts_remove_plainly(lane, tally, start, block.size);
}

// In a stay, before the block is freed. An unknown block is left to the allocator to judge.
ALWAYS_INLINE void call_remove_block(Addr start)
{
   if (LIKELY(recording_is_plain()))
      call_count_free(start, block_map_take(start));
   else
      call_remove_block_with_care(start);
}

// The same for a free that comes while the thread is in a hook already. It takes no lock.
void call_remove_nested_block(Addr start);

// A realloc, between call_begin and stay_end.
typedef struct {
   Addr start;
   MappedBlock block;
} OldBlock;

MappedBlock call_take_with_care(Addr start);
void call_end_resize_with_care(Tally* tally, OldBlock old, void* block, SizeT size, SizeT kept);

ALWAYS_INLINE OldBlock call_begin_resize(const Call* call, void* block)
{
   Addr start = (Addr)block;
   this_thread.is_resizing = True;
   return (OldBlock){start, LIKELY(call->is_plain) ? block_map_take(start) : call_take_with_care(start)};
}

// The program may have used all of the old block's room, and the allocator keeps that too. tcmalloc answers 0
// until its constructor has run.
ALWAYS_INLINE SizeT room_of(OldBlock old, size_t (*usable_size)(void* block))
{
   // The word before a block of glibc's has the size of its chunk, which includes that word, and three flags.
   if (real.is_glibc)
      return (((const SizeT*)old.start)[-1] & -(SizeT)8) - sizeof(SizeT);
   SizeT room = usable_size ? usable_size((void*)old.start) : 0;
   return room > 0 && room >= old.block.size ? room : KEEP_ALL;
}

// The old block is gone. `block` is NULL if there is no new one.
ALWAYS_INLINE void call_end_resize(const Call* call, OldBlock old, void* block, SizeT size, SizeT kept)
{
   if (UNLIKELY(!call->is_plain || !call->tally || !old.block.site_plus_1 || !block)) {
      call_end_resize_with_care(call->tally, old, block, size, kept);
      return;
   }
   call_count_free(old.start, old.block);
   call_add_block(call, block, size, kept);
   call->tally->reallocs++;
   call->tally->realloc_copied += MIN_OF(old.block.size, size);
}

void call_cancel_resize(OldBlock old);

// What the Valgrind tool calls a realloc of NULL, so that the same suppressions match.
ALWAYS_INLINE const Callee* callee_of_resize(const Callee* callee, const void* block)
{
#ifdef HAVE_REALLOC_ZERO_OPTION
   return callee;
#else
   return block ? callee : &callee_malloc;
#endif
}
