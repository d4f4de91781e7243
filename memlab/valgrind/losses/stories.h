// SPDX-License-Identifier: GPL-2.0-or-later
// A story is what was seen of a block since it was allocated, or since its last pointer outside the stack
// went.
//
// It has addresses and offsets, but no names. Only the debug information can tell a variable from a
// temporary, and it is read just for the stories of lost blocks. Blocks with the same story share it.

#pragma once

#include "capture/site_lookup.h"
#include "core/stacks/frames.h"

typedef enum {
   MANNER_OVERWRITTEN,
   MANNER_FREED,
   MANNER_SHRUNK,
   MANNER_UNMAPPED,
   MANNER_UNLOADED,
   MANNER_THREAD_ENDED,
   MANNER_OUT_OF_SCOPE,
   MANNER_EXCEPTION,
   MANNER_LONGJMP,
   MANNER_NEVER_STORED,
   MANNER_UNKNOWN,
} Manner;

// Where a frame has a word: a register's number, made odd; or a slot's offset from the top of the frame. 0 is
// nowhere.
typedef Int Berth;

ALWAYS_INLINE Berth berth_of_register(UInt number)
{
   return (Berth)(2 * number + 1);
}

ALWAYS_INLINE Bool berth_is_register(Berth berth)
{
   return berth & 1;
}

// A function's frame at one instruction. The top is the caller's stack pointer.
typedef struct {
   Addr ip;
   Int sp, fp; // from the top
} Moment;

// A word of a frame that led to a dropped pointer, and so may lend it a name.
typedef struct {
   Moment moment;
   Berth berth;
   Bool is_indirect; // it points to a block, whose word at `first_offset` points to the pointer's block
   UWord first_offset;
   UWord offset; // of the dropped pointer, from where the last word points
} Route;

// The end of a pointer outside the stack.
typedef struct {
   Manner manner;
   const Site* container; // of the block that held it, or NULL
   const Binary* binary;  // that has the variable that held it, or NULL
   Bool is_thread_local;
   Bool is_one_of_many;   // it stands for drops at other offsets too
   const UInt* n_offsets; // at which its instruction has dropped pointers, in blocks of this kind
   UWord offset;          // in the block, the binary or the thread's variables
   VECTOR(Route) routes;
} Drop;

enum { N_BERTHS = 4, MAX_LOOKS = 12, N_OVERWRITES = 2, MAX_STAYS = 4 };

// What a frame had of the pointer when a call returned into it, or at a drop.
typedef struct {
   Moment moment;
   Berth berths[N_BERTHS]; // ends with 0
} Look;

typedef enum { GIVEN_NOT, GIVEN_AS_RESULT, GIVEN_AS_SECOND_WORD } Given;
typedef enum { END_NONE, END_RETURN, END_EXCEPTION, END_LONGJMP, END_THREAD, END_JUMP } FrameEnd;

// What one frame had of the pointer. Stays are compared word by word, up to their last look.
typedef struct {
   Addr giver; // in the function that returned at the first look, or 0 for the allocator
   Addr returns_to;
   Addr returned_at; // the return instruction
   Site* leap;       // the frame's stack when an exception or a jump last passed it or came to it

   Site* overwriters[N_OVERWRITES]; // of its slots, latest first
   Berth overwritten[N_OVERWRITES];
   Berth at_end[N_BERTHS]; // the slots that had it when the frame ended

   UInt departure;   // the spot at which the function last left a line
   UInt tail_call;   // the spot from which the giver was jumped to
   UChar given;      // Given
   UChar end;        // FrameEnd
   UChar leap_kind;  // FrameEnd
   Bool was_sighted; // in a register or a slot
   Bool has_gap;     // the latest calls had no looks
   UShort n_looks;
   Look looks[MAX_LOOKS + 1]; // the first, the latest ones that differ, and room for a new one
} Stay;

ALWAYS_INLINE Addr stay_entered_at(const Stay* stay)
{
   return stay->looks[0].moment.ip;
}

typedef struct {
   Site* stack;      // of the allocation or the drop
   const Drop* drop; // NULL after an allocation
   UWord is_unsure;  // something happened to it that was not followed
   UWord n_stays;
   Stay stays[MAX_STAYS]; // from the inside out
} Story;

// The stack of a frame, as a site in a heap that no report shows.
Site* stories_stack(UnwindRegs frame);

// The same for a call of one of the allocator's functions.
Site* stories_stack_of_call(const Callee* callee, UnwindRegs caller);

// The same with one more frame on the inside. `outer` may be NULL.
Site* stories_stack_with(Addr ip, const Site* outer, UInt n_skipped, UInt epoch);

// The frame that a reader would look at: the innermost of the program's own.
Frame stories_own_frame(const Site* stack);

// Gives the story's number.
UInt stories_keep(Story* story);

// For a story with no stays.
UInt stories_keep_bare(Site* stack, const Drop* drop, Bool is_unsure);

// Gives a copy, which lasts until the next call.
Story* story_numbered(UInt number);
