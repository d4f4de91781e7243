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
   const HChar* short_function; // the name that the log gives an inlined one, which has no class
   const HChar* file;           // with its directory
   const HChar* object;
   UInt line;
   UInt epoch;
   UShort level; // among the frames of one address, from the innermost
   Bool is_inlined;
   Bool is_from_analyser; // the host itself knows other frames at this address, or none
   UChar role; // FrameRole: whether the address is in main, or in the start-up code that calls main
} Frame;

typedef UInt FrameId;
typedef VECTOR(FrameId) FrameIds;

#define NO_FRAME (~(FrameId)0)

// An executable or a library, as the analyser and a later reader must know it. A file that was loaded at two
// places is two of these.
typedef struct {
   UInt number; // its index among the binaries
   const HChar* path;
   const HChar* build_id; // in hexadecimal; empty if it has none
   Addr bias;             // added to the file's addresses
   Addr code_start, code_end;
   UInt file;       // the number of the first binary with its file, by which the analyser knows it
   Bool is_runtime; // the C or C++ library, whose debug information is big and tells a user little
   Bool was_asked, has_debug_information;
} Binary;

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

   // Sends a line to the analyser. Gives the rows of its answer, which the core may change, or NULL. The host
   // may leave this out.
   HChar* (*ask)(const HChar* request);
   VECTOR(Binary*) binaries; // all that the program has had; the host adds them

   VECTOR(Frame) frames; // by id
   FrameId after_cut_mark;
   AttributionCache attribution;
} Symbols;

// The pointer holds until more addresses are resolved.
ALWAYS_INLINE const Frame* frame_at(const Symbols* symbols, FrameId id)
{
   return &symbols->frames.items[id];
}
