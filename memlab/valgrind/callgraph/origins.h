// SPDX-License-Identifier: GPL-2.0-or-later
// Charges each block to the line that allocated it, and to the calls that were open then.

#pragma once

#include "callgraph/counters.h"
#include "search/search.h"

// A set of open calls, as a list from the innermost. A recursion adds each of its edges once.
typedef struct Path {
   struct Path* outer;
   Edge* edge;     // NULL for an origin
   CallSite* site; // for an origin: where the allocator was called
   UInt id;
   Counter bytes, blocks;
   ULong heap_costs[3]; // for the report that is being built
} Path;

typedef VECTOR(Path*) Paths;

// By id. A path comes after the one that it extends. The first is empty.
extern Paths all_paths;

void origins_start(void);
void origins_note_move(const Site* site, Range from, Range to);

// The origin of a live block, or NULL if its allocation was not collected.
Path* origin_of_block(const Block* block);

void origins_for_each_counter(CounterAction action);

// The blocks that are live now no longer have an origin.
void origins_forget_blocks(void);
