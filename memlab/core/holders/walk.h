// SPDX-License-Identifier: GPL-2.0-or-later
// The state of the walk that gives blocks their routes, and one step of it.

#pragma once

#include "core/holders/readings.h"

enum { N_PRECEDENTS = 256, CHAIN_CHECK_INTERVAL = 16 };

// A vertex's state is its origin at first, and then the arrival of the best pointer so far.
#define HAS_ARRIVAL (1U << 30)
#define IS_VISITED (1U << 31)
#define NUMBER_BITS (HAS_ARRIVAL - 1)

// The outcome of a recent pointer. Most pointers are just like one before them.
typedef struct {
   UInt from; // the arrival of its source
   UInt origin;
   UWord offset, depth;
   SizeT size;
   UInt arrival;
} Precedent;

typedef struct {
   VECTOR(Vertex) vertices;
   SizeT n_taken;
} Queue;

// What the pointers are being read from: a block, a variable or a root.
typedef struct {
   RouteId route;
   Reading reading;
   ULong kind;     // the same for all sources that are laid out alike
   Bool has_parts; // an offset in it may be a member's
   Bool is_static; // unnamed data, or a variable
   Bool is_whole;  // it lies in memory in one piece
   Addr start;
   SizeT extent; // of its elements that are in use, plus 1; or 0
   const StackSpot* spot;
   UWord run;    // in static data: the offset at which the latest run of like pointers starts
   UInt arrival; // of a block that is read just as the others with that arrival are; or 0
} Source;

typedef struct {
   const HeapGraph* graph;
   Study* study;
   RouteTable table;
   UInt* state; // by vertex
   PairMap arrival_by_pointer;
   WordMap extents; // by vertex, until it is visited
   Queue queues[N_CLAIMS];
   Source source;
   Vertex current;       // that has the source
   RouteId latest_owned; // by the smart pointer that ends here:
   Addr latest_owner_end;
   Bool is_in_list; // the block has led to another that is read just as it is
   Bool has_found_array;
   Precedent precedents[N_PRECEDENTS];
} Walk;

ALWAYS_INLINE UInt origin_in(const Walk* walk, UInt state)
{
   return state & HAS_ARRIVAL ? walk->table.routes->arrivals.items[state & NUMBER_BITS].origin : state;
}

ALWAYS_INLINE void offer(Walk* walk, Vertex vertex, UInt arrival)
{
   const Arrival* arrivals = walk->table.routes->arrivals.items;
   UInt state = walk->state[vertex];
   Bool known = (state & HAS_ARRIVAL) != 0;
   Claim claim = arrivals[arrival].claim;
   if (known && ((state & IS_VISITED) || arrivals[state & NUMBER_BITS].claim <= claim))
      return;
   walk->state[vertex] = HAS_ARRIVAL | arrival;
   // Where no block has an owner, the table's pages stay untouched.
   if (known || arrivals[arrival].is_sole_owner)
      walk->table.routes->owner[vertex] = arrivals[arrival].is_sole_owner ? walk->current : 0;
   vector_push(&walk->queues[claim].vertices, vertex);
}

// The pointer is at `address`, which is `offset` bytes into the source. Gives its arrival if that holds for
// all pointers from this offset to such blocks, and else 0.
UInt walk_follow(Walk* walk, Addr address, UWord offset, const Block* block, UWord depth);
