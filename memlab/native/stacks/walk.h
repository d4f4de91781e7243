// SPDX-License-Identifier: GPL-2.0-or-later
// A walk that also tells which words of the stack it depended on.

#pragma once

#include "native/stacks/stacks.h"

// A word's distance above the stack pointer, in words, is in the low bits. The rest has the low bits of its
// value, which is all that an address has.
typedef ULong StackWord;

enum { DISTANCE_BITS = 16, MAX_STACK_WORDS = 3 * MAX_STACK_DEPTH };

typedef struct {
   // If this is set, a walk from the same ip and sp gives the same stack as long as these words are
   // unchanged. Each word's place follows from the values of those before it.
   Bool is_repeatable;
   UInt n_words;
   StackWord words[MAX_STACK_WORDS];
} Trail;

void stack_walk(const StackStart* start, StackBounds bounds, UInt max_ips, Stack* stack, Trail* trail);

ALWAYS_INLINE Bool bounds_have(StackBounds bounds, Addr sp)
{
   return sp - bounds.low < bounds.high - bounds.low;
}

ALWAYS_INLINE StackWord stack_word(Addr distance, Addr value)
{
   return (ULong)value << DISTANCE_BITS | distance;
}

ALWAYS_INLINE UShort stack_word_distance(StackWord word)
{
   return (UShort)word;
}
