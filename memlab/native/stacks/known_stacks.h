// SPDX-License-Identifier: GPL-2.0-or-later
// From the stack of an allocation hook to its site, mostly without a walk.
//
//    StackStart start;
//    stack_start_here(&start);
//    void* site = known_stacks_recall(known, &start, tag);
//    if (!site) {
//       site = find_or_make_site(known_stacks_walk(known, &start, depth));
//       known_stacks_remember(known, &start, tag, site);
//    }
//
// The tag stands for all else that selects the site. For speed it should differ between callers: use the
// hook's return address, plus a constant for the callee or the heap if one hook serves several.

#pragma once

#include "native/stacks/objects.h"
#include "native/stacks/stacks.h"

// One for each thread. Zero it and set `bounds`. A signal handler must not use it while its thread does.
typedef struct {
   StackBounds bounds;
   struct KnownStackTable* table;
} KnownStacks;

// Gives what was remembered for this stack and tag, or NULL.
void* known_stacks_recall(KnownStacks* known, const StackStart* start, UWord tag);

// The result lasts until the next walk. This takes memory from image/runtime, and gives an empty stack if
// there is none.
const Stack* known_stacks_walk(KnownStacks* known, const StackStart* start, UInt max_ips);

// Follows a walk, which followed a recall that gave NULL.
void known_stacks_remember(KnownStacks* known, const StackStart* start, UWord tag, void* site);

// For when a stack may now lead to another site, as after a fork, or when `bounds` change. A dlclose needs no
// call.
void known_stacks_forget(KnownStacks* known);

// Gives the memory back. It can be used again.
void known_stacks_free(KnownStacks* known);
