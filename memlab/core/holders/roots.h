// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers the pointers from outside the heap under the variables, frames and mappings that have them.

#pragma once

#include "core/holders/root_names.h"
#include "scanning/block_index.h"

typedef struct {
   UWord offset; // of the pointer, from the root's address
   BlockId block;
   UInt depth; // how far into the block it points
} RootPointer;

typedef struct {
   RootName name;
   Addr highest; // the address of its last pointer
   VECTOR(RootPointer) pointers;
} Root;

typedef VECTOR(Root) Roots;

// In order of precedence: lasting memory; each thread's frames from the outermost; registers; what the
// kernel keeps; what a fork left behind; and last a
// root for the lost blocks, which has no pointers. The globals' declarations are looked up too.
Roots roots_find(void);
void roots_free(Roots* roots);
