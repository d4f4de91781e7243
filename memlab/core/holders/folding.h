// SPDX-License-Identifier: GPL-2.0-or-later
// Folds the dominator tree, which has a vertex for each block, into a tree of groups of like blocks.

#pragma once

#include "core/accounts/use.h"
#include "core/holders/routes.h"
#include "core/holders/sharing.h"

typedef struct {
   ULong identity;
   UInt parent; // an earlier group, or NO_NODE
   HolderKind kind;
   UInt depth;
   Bool is_folded;
   RouteId route; // of its first blocks
   Bool has_other_routes;
   Bool is_direct; // its parent's blocks have the pointers to it
   const Root* root;
   Sharers sharers;
   // If its parent is a root: how many of that root's pointers lead to it, and where the last is.
   UInt n_root_pointers;
   UWord root_offset;
} Group;

// Some blocks of one origin in one group.
typedef struct {
   UInt group;
   UInt origin;
   UInt site; // the id of the origin's site
   Amount amount;
   Unused unused;
} Portion;

// Pointers from one group to blocks of another, counted only for blocks whose dominator does not point at
// them itself.
typedef struct {
   UInt target, source;
   ULong n_pointers;
} Reference;

typedef struct {
   Routes routes;
   VECTOR(Group) groups;
   VECTOR(Portion) portions;
   VECTOR(Reference) references;
} Folded;

// In a vertex's entry, marks the number of its group. Before that, the entry is the number of its arrival.
#define IS_PLACED (1U << 31)

// Overwrites the graph's table of origins with those entries.
Folded folding_run(HeapGraph* graph);
void folding_free(Folded* folded, const HeapGraph* graph);
