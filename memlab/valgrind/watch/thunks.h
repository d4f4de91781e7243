// SPDX-License-Identifier: GPL-2.0-or-later
// A call through a base class may enter a thunk, whose `this` is the base's address and not the object's.
// Thunks are watched like the function itself, as the compiler may have copied its body into them.

#pragma once

#include "platform/host.h"

// A zeroed one changes nothing.
typedef struct {
   Word offset;
   Word vtable_slot; // for a virtual base: where the vtable has a further offset
} Thunk;

// Zeroed if the mangled name is not a thunk's.
Thunk thunk_of_symbol(const HChar* symbol);

// What `this` is in the function behind the thunk.
Addr thunk_object(const Thunk* thunk, Addr base);
