// SPDX-License-Identifier: GPL-2.0-or-later
// What the analysis of holders finds. It stays valid while the program goes on.

#pragma once

#include "core/accounts/use.h"
#include "core/holders/routes.h"

enum {
   MAX_HOLDER_NODES = 2000,
   MAX_NODE_STACKS = 8,
   MAX_NAMED_HOLDERS = 3,
   MAX_REFERRERS = 3,
   MAX_FINDINGS = 20,
   MAX_CYCLE_LINKS = 8,
};

#define NO_NODE (~0U)

typedef struct {
   Site* site;
   Amount amount;
} SiteShare;

typedef struct {
   UInt node;
   ULong n_pointers;
} Referrer;

// A root, or a group of blocks. Unused elements of the arrays are zero.
typedef struct {
   ULong identity;
   UInt parent;
   HolderKind kind;
   const HChar* label;
   Amount own, retained;
   Unused unused; // of what it retains

   RootName root;
   Place place; // where a global, or the last member of the path, is declared

   const HChar* holders[MAX_NAMED_HOLDERS];
   Bool has_more_holders;

   const BlockType* type; // of most of its bytes
   Bool is_mixed;         // it has blocks of other types too
   Bool is_folded;
   Bool has_offset;
   UWord offset;
   const HChar* member; // of the global that points at it
   const HChar* path;
   const HChar* type_name; // of the container, or of what the path points at
   Bool has_elements;
   ULong n_elements;
   UInt way; // without a path: an index into the tree's ways plus 1, or 0
   SiteShare stacks[MAX_NODE_STACKS];
   Referrer referrers[MAX_REFERRERS];
} HolderNode;

// One step of a route that has no name yet, for a reader who has the debug information.
typedef struct {
   UInt from; // an earlier way plus 1, or 0 if the step starts at the root
   RootName root;
   Offsets offsets;
} Way;

// Parents come before their children. Siblings are in order of size, except the node that sums up the small
// ones.
typedef struct {
   VECTOR(HolderNode) nodes;
   VECTOR(Way) ways;
   Amount total;
   ULong ms;
   Bool is_near_peak;
   Bool knows_use;
   Window window;
} HolderTree;

typedef struct {
   const BlockType* type;
   UWord offset;
   ULong repeats;
} CycleLink;

typedef struct {
   ULong count;
   Amount lost;
   UInt n_links;
   Bool is_truncated;
   CycleLink links[MAX_CYCLE_LINKS];
   const HChar* path; // its members, if all are known
} Cycle;

typedef struct {
   const BlockType* type;
   Amount amount;
   const HChar* source;
   Bool is_source_a_root;
   Bool has_source_offset;
   UWord source_offset, offset;
} InteriorPointers;

// Biggest first.
typedef VECTOR(Cycle) Cycles;
typedef VECTOR(InteriorPointers) InteriorList;

typedef struct {
   HolderTree tree;
   Cycles cycles;
   InteriorList interior;
} Holders;
