// SPDX-License-Identifier: GPL-2.0-or-later
// A trail, and the looks that it takes at its frame. Only trails.c includes this, which needs them inlined.

#pragma once

#include "losses/frames.h"
#include "losses/notes.h"
#include "losses/spots.h"

enum {
   // How long a frame is watched. A slot needs less than a register, since its stores are seen anyway.
   MAX_CALLS_WITHOUT_SIGHT = 64,
   MAX_CALLS_IN_SLOT = 64,
   MAX_CALLS = 1024,
};

typedef struct {
   UWord words[offsetof(Stay, looks) / sizeof(UWord)];
} __attribute__((may_alias)) StayStart;

typedef struct Trail Trail;
typedef VECTOR(Trail*) Trails; // by the tops of their frames, descending

struct Trail {
   Addr start;
   SizeT extent;
   Note* note;
   Trails* list;
   Addr sp, top;           // of its frame
   Stay* stay;             // in that frame; NULL inside the allocator
   const Routine* routine; // of that frame, if it has lines
   UInt time;              // of the latest sight
   UShort number;
   UShort n_calls; // that have returned since the pointer last changed places
   UChar n_empty_frames;
   Bool is_leaping; // an exception or a jump is on its way
   Bool is_awake;
   Story story; // `n_stays` does not count `stay`
};

ALWAYS_INLINE Bool has_evidence(const Stay* stay)
{
   // gcc would load both at once, and the CPU would then wait for the stores of the single bytes.
   return stay && (*(const volatile UChar*)&stay->given || stay->was_sighted);
}

ALWAYS_INLINE Bool is_held(const Trail* trail)
{
   return trail->stay && trail->stay->looks[trail->stay->n_looks - 1].berths[0];
}

static inline void forget_first_stay(Story* story)
{
   for (UInt i = 1; i < MAX_STAYS; i++) {
      *(StayStart*)&story->stays[i - 1] = *(const StayStart*)&story->stays[i];
      for (UInt look = 0; look < story->stays[i].n_looks; look++)
         story->stays[i - 1].looks[look] = story->stays[i].looks[look];
   }
   story->n_stays--;
}

ALWAYS_INLINE void enter(Trail* trail, const OpenFrame* frame)
{
   Story* story = &trail->story;
   if (UNLIKELY(story->n_stays == MAX_STAYS))
      forget_first_stay(story);
   trail->stay = &story->stays[story->n_stays];
   // gcc would clear it with a string instruction, which is slow to start.
#pragma GCC unroll 16
   for (UInt i = 0; i < offsetof(Stay, looks) / sizeof(UWord); i++)
      ((volatile UWord*)trail->stay)[i] = 0;
   trail->stay->returns_to = frame->returns_to;
   trail->routine = frame->routine;
   trail->top = frame->top;
   trail->n_calls = 0;
   trail->is_leaping = False;
}

ALWAYS_INLINE Bool are_same_berths(const Look* a, const Look* b)
{
   Berth difference = 0;
   for (UInt i = 0; i < N_BERTHS; i++)
      difference |= a->berths[i] ^ b->berths[i];
   return difference == 0;
}

// Takes in the look that lies behind the last. If a loop has made it before, the earlier one goes. Gives
// False if there was no room.
ALWAYS_INLINE Bool settle_look(Stay* stay)
{
   const Look* look = &stay->looks[stay->n_looks];
   UInt index = stay->n_looks;
   while (--index > 0 &&
      !(stay->looks[index].moment.ip == look->moment.ip && are_same_berths(&stay->looks[index], look)))
      continue;
   if (LIKELY(index == 0 && stay->n_looks < MAX_LOOKS)) {
      stay->n_looks++;
      return True;
   }
   // What follows the last sight tells how the pointer went, so those looks are never pushed out.
   if (index == 0 && !stay->looks[2].berths[0] && !look->berths[0])
      return False;
   for (index = MAX_OF(index, 1); index < stay->n_looks; index++)
      stay->looks[index] = stay->looks[index + 1];
   return True;
}

ALWAYS_INLINE void look_for(Trail* trail, Look* look, Registers registers, Addr low)
{
   FrameWords words = {registers, low, trail->top};
   if (frames_find(&words, trail->start, trail->extent, look->berths, N_BERTHS) > 0) {
      trail->stay->was_sighted = True;
      trail->time = ++notes.time;
   }
}

// With NO_REGISTERS, nothing is read.
ALWAYS_INLINE void look_first(Trail* trail, const OpenFrame* frame, Registers registers, Addr low)
{
   enter(trail, frame);
   trail->sp = frame->sp;
   trail->stay->looks[0] = (Look){frame->moment};
   trail->stay->n_looks = 1;
   if (registers != NO_REGISTERS)
      look_for(trail, trail->stay->looks, registers, low);
}

// The frame is searched again only when a berth has let go of the pointer.
ALWAYS_INLINE Bool is_as_before(const Trail* trail, const Look* before)
{
   for (UInt i = 0; i < N_BERTHS && before->berths[i]; i++)
      if (frames_word(trail->top, before->berths[i]) - trail->start >= trail->extent)
         return False;
   return trail->n_calls > 0;
}

ALWAYS_INLINE void look_again(Trail* trail, const OpenFrame* frame)
{
   Stay* stay = trail->stay;
   Look* look = &stay->looks[stay->n_looks];
   trail->sp = frame->sp;
   if (is_as_before(trail, look - 1)) {
      *look = look[-1];
   } else {
      *look = (Look){{0}};
      look_for(trail, look, KEPT_REGISTERS, frame->sp);
      trail->n_calls = 0;
   }
   look->moment.ip = frame->moment.ip;
   look->moment.sp = frame->moment.sp;
   look->moment.fp = frame->moment.fp;
   trail->n_calls += trail->n_calls < MAX_CALLS;
   UInt limit = !look->berths[0]           ? MAX_CALLS_WITHOUT_SIGHT
      : berth_is_register(look->berths[0]) ? MAX_CALLS
                                           : MAX_CALLS_IN_SLOT;
   trail->is_awake = settle_look(stay) && trail->n_calls < limit;
   stay->has_gap = !trail->is_awake;
}

// The frame has ended, and nothing has been written over it yet.
ALWAYS_INLINE void look_back(Trail* trail)
{
   // A function that a drop found without a frame may keep its variables below the stack pointer.
   Bool may_be_leaf = trail->story.drop && trail->stay->n_looks == 1 &&
      trail->stay->looks[0].moment.ip == trail->story.stack->ips[0];
   FrameWords words = {NO_REGISTERS,
      trail->sp - (may_be_leaf && trail->stay->was_sighted ? VG_STACK_REDZONE_SZB : 0), trail->top};
   trail->stay->was_sighted |=
      frames_find(&words, trail->start, trail->extent, trail->stay->at_end, N_BERTHS) > 0;
}
