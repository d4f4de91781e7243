// SPDX-License-Identifier: GPL-2.0-or-later
// Names for code addresses. The host looks them up, and the core keeps the results as frames.

#pragma once

#include "core/support/names.h"
#include "core/support/text.h"

typedef enum { ROLE_NONE, ROLE_MAIN, ROLE_BELOW_MAIN } FrameRole;

// One call in a stack. The strings are interned, and NULL where unknown.
typedef struct {
   Addr ip;
   const HChar* function;
   const HChar* file; // with its directory
   const HChar* object;
   UInt line;
   UInt epoch;
   UShort level; // among the frames of one address, from the innermost
   Bool is_inlined;
   UChar role; // FrameRole: whether the address is in main, or in the start-up code that calls main
} Frame;

typedef UInt FrameId;
typedef VECTOR(FrameId) FrameIds;

#define NO_FRAME (~(FrameId)0)

// The user's choices about what a stack shows.
typedef struct {
   UInt depth;       // calls in a stack of the heap profile
   UInt num_callers; // calls in the stack of a loss record, the allocator's own included
   Texts alloc_fns, ignore_fns;
   const Bool* shows_below_main; // may change while the program runs
} StackStyle;

// What attribution.c has worked out so far.
typedef struct {
   WordMap rules_by_file, rules_by_object;
   PairMap kinds;
} AttributionCache;

// The host fills in the members up to `style`, and zeroes the rest.
typedef struct Symbols {
   // Gives the first frame of the address, and adds its frames to `frames` if they are new. They have
   // consecutive ids, and the last is the one that is not inlined. Equal code must give equal ids.
   FrameId (*resolve)(struct Symbols* symbols, UInt epoch, Addr ip);
   // The frame as a log shows it, such as "0x10916E: main (app.c:12)". The text lasts until the next call.
   const HChar* (*describe)(struct Symbols* symbols, FrameId frame);
   // Gives an interned name.
   const HChar* (*demangle)(struct Symbols* symbols, const HChar* symbol);
   const HChar* executable; // the path of the program's own file, or NULL
   Names* names;
   StackStyle style;

   VECTOR(Frame) frames; // by id
   FrameId after_cut_mark;
   AttributionCache attribution;
} Symbols;

// The pointer holds until more addresses are resolved.
ALWAYS_INLINE const Frame* frame_at(const Symbols* symbols, FrameId id)
{
   return &symbols->frames.items[id];
}
