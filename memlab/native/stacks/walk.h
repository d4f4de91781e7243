// SPDX-License-Identifier: GPL-2.0-or-later
// A walk that also tells which words of the stack it depended on.

#pragma once

#include "native/stacks/stacks.h"

enum { MAX_STACK_WORDS = 3 * MAX_STACK_DEPTH };

typedef struct {
   // If this is set, a walk from the same ip and sp gives the same stack as long as these words are
   // unchanged. Each word's place follows from the values of those before it.
   Bool is_repeatable;
   UInt n_words;
   UShort distances[MAX_STACK_WORDS]; // above the stack pointer, in words
   Addr values[MAX_STACK_WORDS];
} Trail;

void stack_walk(const StackStart* start, StackBounds bounds, UInt max_ips, Stack* stack, Trail* trail);

ALWAYS_INLINE Bool bounds_have(StackBounds bounds, Addr sp)
{
   return sp - bounds.low < bounds.high - bounds.low;
}
