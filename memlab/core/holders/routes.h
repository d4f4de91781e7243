// SPDX-License-Identifier: GPL-2.0-or-later
// Finds, for each block, the way by which a programmer would reach it from a root.
//
// Blocks that are reached by the same members share a route. So do the elements of an array, the insides of a
// container, and the nodes of a list or a tree.

#pragma once

#include "core/holders/classes.h"
#include "core/holders/heap_graph.h"
#include "core/holders/origins.h"

enum { MAX_ROUTE_LINKS = 3 };

// Route 0 is none.
typedef UInt RouteId;

// How the names of further steps attach to a route's path.
typedef enum {
   JOIN_NOTHING, // the type of its blocks is unknown
   JOIN_OBJECT,  // a variable or a container
   JOIN_POINTER,
   JOIN_CLASS, // only a virtual table tells the type, so the path starts anew with the class
} Join;

// Where its pointers are, for a reader that has the types which this run lacked.
typedef struct {
   Bool is_known; // there is at least one
   Bool is_mixed; // they differ in more than the rest can say
   UWord first, last, stride;
   UWord depth;          // how far into the blocks they point
   const Binary* binary; // with `code`, the function in whose frame they are
   Addr code;
   const Class* class;   // of the blocks
   Bool has_other_links; // than the ones below
   UInt n_links;
   UWord links[MAX_ROUTE_LINKS]; // the offsets by which its blocks hold each other
} Offsets;

typedef struct {
   RouteId parent;
   const Root* root; // if the route is just that root
   UInt depth;
   Bool has_blocks;
   Bool is_folded; // its blocks hold each other
   ULong identity;

   const HChar* step;  // from its parent, such as ".sessions[*]"; NULL if the pointers have no name
   Bool is_from_array; // the step starts with an index into what its parent points at
   Place place;
   Join join;
   const Shape* shape;
   const HChar* container;
   Bool has_elements;
   ULong n_elements;
   UInt n_links; // may be more than are kept
   const HChar* links[MAX_ROUTE_LINKS];

   UInt family; // of the types of its first blocks
   UWord part;  // without a name, the offset that tells it from its siblings, plus 1; or 0
   Offsets offsets;
} Route;

// A block takes the route of the best pointer to it. The lowest of these is the best.
typedef enum {
   CLAIM_OWNS,
   CLAIM_LINKS, // as one node of a list points at the next
   CLAIM_TYPED, // a plain pointer to a known type
   CLAIM_UNTYPED,
   CLAIM_BORROWS,
   CLAIM_STALE,
   N_CLAIMS,
} Claim;

// How a block, or a variable, is to be read.
typedef struct {
   Shape* shape; // NULL if unknown
   UWord start;  // of the shape within the block
   Bool repeats; // it is an array of such shapes
} Reading;

// All that matters about one kind of pointer. Many pointers share one.
typedef struct {
   RouteId route;
   Claim claim;
   Reading reading;
   UInt origin;
   Bool is_sole_owner;
   Bool has_one_size; // all its blocks are of this size:
   SizeT size;
   Bool was_taken;    // by a block
   Bool is_link;      // it leads back into a route that is already on the way
   const HChar* link; // the steps that do so
   UWord link_offset; // if it is the only step, plus 1
} Arrival;

typedef struct {
   Names* names;
   VECTOR(Route) all;
   VECTOR(Arrival) arrivals;
   Vertex* owner; // by vertex: what has the container or the unique pointer that owns it, or 0
} Routes;

// `family` gives, for the number of each block type, that of its family. In the graph, the number of each
// vertex's arrival takes the place of its origin, which saves a table.
Routes routes_find(HeapGraph* graph, const UInt* family);
void routes_free(Routes* routes, const HeapGraph* graph);
