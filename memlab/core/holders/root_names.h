// SPDX-License-Identifier: GPL-2.0-or-later
// What a root is called.

#pragma once

#include "core/holders/origins.h"
#include "kernel/held.h"

#include "pub_tool_debuginfo.h"

// The roots come first, in order of precedence.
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

// The strings are interned, and NULL where unknown.
typedef struct {
   HolderKind kind;
   UInt thread; // from 1
   FrameId frame;
   Addr address;            // from which its offsets count, or 0
   const HChar* symbol;     // of a variable, mangled; of a frame's function; or what the kernel keeps
   const HChar* path;       // of the object or the mapped file
   const DebugInfo* object; // holds only until the program runs again
   ULong identity;
} RootName;

// Whether an offset in such a root tells a programmer anything.
static inline Bool root_has_offsets(const RootName* name)
{
   return name->kind == HOLDER_DATA || name->address != 0;
}

const HChar* keeper_label(const Keeper* keeper);

// With the place of its declaration, if that has been looked up.
const HChar* root_label(const RootName* name);
