// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers the pointers from outside the heap under the variables, frames and mappings that have them.

#pragma once

#include "core/holders/root_names.h"
#include "core/holders/study.h"

typedef struct {
   UWord offset; // of the pointer, from the root's address
   BlockId block;
   UInt depth; // how far into the block it points
} RootPointer;

typedef struct {
   RootName name;
   Addr highest; // the address of its last pointer
   VECTOR(RootPointer) pointers;
   VECTOR(StackSpot) spots; // for each pointer, if the root is a stack
} Root;

typedef VECTOR(Root) Roots;

// The roots are in order of precedence: globals and other lasting memory, each thread's frames from the
// outermost, registers, what the kernel keeps, and what a fork left behind. The last stands for the lost
// blocks, and has no pointers.
Roots roots_find(const Study* study);
void roots_free(Roots* roots);
