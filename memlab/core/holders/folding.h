// SPDX-License-Identifier: GPL-2.0-or-later
// Folds the dominator tree, which has a vertex for each block, into a tree of groups of like blocks.

#pragma once

#include "core/holders/sharing.h"

typedef struct {
   ULong identity;
   UInt parent; // an earlier group, or NO_NODE
   HolderKind kind;
   UInt depth;
   UInt family; // of its blocks' types
   Bool is_folded;
   const Root* root;
   Sharers sharers;
   // If its parent is a root: how many of that root's pointers lead to it, and where the first and the last
   // are.
   UInt n_root_pointers;
   UWord first_offset, last_offset;
} Group;

// Some blocks of one origin in one group.
typedef struct {
   UInt group;
   UInt origin;
   UInt site; // the id of the origin's site
   Amount amount;
} Portion;

// Pointers from one group to blocks of another, counted only for blocks whose dominator does not point at
// them itself.
typedef struct {
   UInt target, source;
   ULong n_pointers;
} Reference;

typedef struct {
   VECTOR(Group) groups;
   VECTOR(Portion) portions;
   VECTOR(Reference) references;
} Folded;

// Overwrites the graph's table of origins.
Folded folding_run(HeapGraph* graph);
void folding_free(Folded* folded);
