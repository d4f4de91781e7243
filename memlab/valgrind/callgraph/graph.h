// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the counters into a graph: functions by name, their costs by line, and their calls.

#pragma once

#include "callgraph/functions.h"
#include "search/search.h"

typedef enum { COST_INSTRUCTIONS, COST_ALLOCATED, COST_ALLOCATIONS, COST_LEAKED, N_COSTS } Cost;

typedef struct {
   CostFunction function;
   UInt first_line;
} GraphNode;

#define NO_CALLEE (~0U)

// A line's own costs, or the inclusive costs of its calls to one function.
typedef struct {
   UInt node;
   UInt callee;
   SourceLine place;
   ULong n_calls;
   ULong costs[N_COSTS];
} GraphRow;

typedef struct {
   VECTOR(GraphNode) nodes;
   VECTOR(GraphRow) rows; // by node, file, line and callee, each such combination once
} Graph;

typedef enum { SINCE_ZERO, SINCE_DUMP } Period;

// `records` are those of a leak search that was made just now, or NULL.
Graph graph_build(Period period, const LossRecords* records);
void graph_free(Graph* graph);
