// SPDX-License-Identifier: GPL-2.0-or-later
// What translated code counts: runs of straight-line code, and calls by site and target.

#pragma once

#include "callgraph/functions.h"

typedef struct {
   ULong value;
   ULong dumped; // its value at the last dump
} Counter;

// Instructions of one function that always run together.
typedef struct Stretch {
   Counter runs;
   Function* function;
   struct Stretch* next_of_function;
   UInt n_instructions;
   Addr instructions[];
} Stretch;

// The last answer to a look-up in origins.c.
typedef struct {
   struct Path* outer;
   struct Path* path;
} PathCache;

// An instruction that leaves its function, or a request that allocates.
typedef struct CallSite {
   Addr last_target;
   struct Edge* last_edge;
   Function* caller;
   Addr address;
   Addr return_address; // 0 for a jump
   struct CallSite* next_of_caller;
   PathCache origin;
   Bool may_switch_stack; // its block sets the stack pointer
} CallSite;

typedef struct Edge {
   Counter calls;
   Addr quick_return; // the site's return address, or 0 if translated code cannot end such a call by itself
   Counter instructions;
   CallSite* site;
   Function* callee;
   struct Edge* next_of_callee;
   UInt open_at; // for a jump: the depth of its innermost open call, perhaps in another stack
   Bool toggles;
   PathCache path;
   ULong heap_costs[3]; // for the report that is being built
} Edge;

typedef VECTOR(Stretch*) Stretches;
typedef VECTOR(Edge*) Edges;

extern Stretches all_stretches;
extern Edges all_edges;

// Stands for no call, and is in no report.
extern Edge no_edge;

void counters_start(void);

// These find or make their record, so code that is translated again counts in the same place.
Stretch* counters_stretch(Function* function, const Addr* instructions, UInt count);
CallSite* counters_site(Function* caller, Addr address, Addr return_address);
Edge* counters_find_edge(CallSite* site, Addr target);

ALWAYS_INLINE Edge* counters_edge(CallSite* site, Addr target)
{
   return site->last_target == target ? site->last_edge : counters_find_edge(site, target);
}

typedef void (*CounterAction)(Counter* counter);
void counters_for_each(CounterAction action);
