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
   UInt n_root_pointers; // from its parent
   UWord first_offset, last_offset;
} Group;

// Some blocks of one origin in one group.
typedef struct {
   UInt group;
   UInt origin;
   Amount amount;
} Portion;

// Pointers to a group's blocks that their dominators do not point at.
typedef struct {
   UInt target, source;
   ULong n_pointers;
} Reference;

typedef struct {
   VECTOR(Group) groups;
   VECTOR(Portion) portions;
   VECTOR(Reference) references;
} Folded;

// Uses up the graph's origins.
Folded folding_run(HeapGraph* graph);
void folding_free(Folded* folded);
