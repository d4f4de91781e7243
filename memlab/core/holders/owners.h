// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a host's view that only holders need: who owns each root, and what the program's data is
// called.

#pragma once

#include "core/holders/shapes.h"
#include "core/view.h"

// The kinds of roots come first, in order of precedence. The last three are the kinds of other nodes in a
// tree.
typedef enum {
   HOLDER_GLOBAL,
   HOLDER_DATA,
   HOLDER_TLS,
   HOLDER_MAPPING,
   HOLDER_STACK,
   HOLDER_REGISTERS,
   HOLDER_KERNEL,
   HOLDER_FORKED, // a thread that a fork left behind
   HOLDER_LOST,
   HOLDER_SHARED,
   HOLDER_BLOCKS,
   HOLDER_OTHER,
} HolderKind;

// Where a pointer is in a frame of a stack.
typedef struct {
   const Variable* variable; // or NULL
   UWord offset;             // in the variable; or else how far it is below the caller's stack pointer
   Bool is_whole;            // the variable lies in memory, in one piece
   const Binary* binary;     // NULL if the frame is unknown
   Addr code;                // in the binary's own terms
} StackSpot;

// A variable, a frame, a mapping or whatever else keeps pointers outside the heap. The strings are interned,
// and NULL where unknown.
typedef struct {
   HolderKind kind;
   UInt thread;              // from 1, or 0
   FrameId frame;            // of a stack, or else NO_FRAME
   Addr address;             // from which its offsets count, or 0
   const HChar* symbol;      // a variable's mangled name, a frame's function, or what the kernel keeps
   const HChar* path;        // of the object or the mapped file
   const Binary* binary;     // that has the variable or the data
   Addr in_file;             // its address there, or its offset among the thread-local variables
   const Variable* variable; // if the debug information has it
   StackSpot spot;           // of a stack: about the one word that was asked for
   ULong identity;           // set by the core. Roots with equal kind, thread, address and symbol are one
} RootName;

typedef struct Owners Owners;

struct Owners {
   // The owner of a word of the roots' memory. The host may raise `*end` to say that all words below it have
   // the same owner. The addresses come in rising order.
   RootName (*owner_at)(const Owners* owners, Addr address, Addr* end);

   // The loaded executable and libraries lie between these addresses. Only there does the core look for a
   // class's table of virtual functions, since any other mapped file may be a device.
   Addr objects_start, objects_end;
   Bool (*is_in_object)(const Owners* owners, Addr address);
   // The interned, mangled name of the variable there, or NULL.
   const HChar* (*variable_at)(const Owners* owners, Addr address);

   // These may be NULL. The first gives the frame whose variable a register has, if there is one.
   Bool (*owner_of_register)(const Owners* owners, const Keeper* keeper, RootName* owner);
   const Binary* (*binary_at)(const Owners* owners, Addr address);
};
