// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a host's view that only holders need: who owns each root, and what the program's data is
// called.

#pragma once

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

typedef struct {
   UWord offset;
   const HChar* name; // NULL for a base class, and for a name that is reserved to the standard library
} Member;

// What the debug information says of a global.
typedef struct {
   const HChar* symbol;
   const HChar* file; // without its directory; NULL if unknown
   UInt line;
   VECTOR(Member) members;
} Declaration;

// A variable, a frame, a mapping or whatever else keeps pointers outside the heap. The strings are interned,
// and NULL where unknown.
typedef struct {
   HolderKind kind;
   UInt thread;         // from 1, or 0
   FrameId frame;       // of a stack, or else NO_FRAME
   Addr address;        // from which its offsets count, or 0
   const HChar* symbol; // a variable's mangled name, a frame's function, or what the kernel keeps
   const HChar* path;   // of the object or the mapped file
   const void* object;  // for the host's own use, until the analysis ends
   const Declaration* declaration;
   ULong identity; // set by the core. Roots with equal kind, thread, address and symbol are one
} RootName;

typedef struct Owners Owners;

struct Owners {
   // The owner of a word of the roots' memory. The host may raise `*end` to say that all words below it have
   // the same owner. The addresses come in rising order.
   RootName (*owner_at)(const Owners* owners, Addr address, Addr* end);
   // Sets `declaration` in those of the roots that have one. It gets all roots at once, so that it can read
   // each file only once.
   void (*find_declarations)(const Owners* owners, RootName* const* roots, SizeT count);

   // The loaded executable and libraries lie between these addresses. Only there does the core look for a
   // class's table of virtual functions, since any other mapped file may be a device.
   Addr objects_start, objects_end;
   Bool (*is_in_object)(const Owners* owners, Addr address);
   // The interned, mangled name of the variable there, or NULL.
   const HChar* (*variable_at)(const Owners* owners, Addr address);
};
