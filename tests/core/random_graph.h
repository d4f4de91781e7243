// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded graphs of blocks in a made-up process, with a plain record of their edges for an oracle to work
// from.

#pragma once

#include "made_up_process.h"

// The first nodes are the roots, each a global of its own.
enum { N_ROOTS = 4, MAX_NODES = 40 };

typedef enum { NO_EDGE, TO_INTERIOR, TO_START } EdgeKind;

typedef struct {
   MadeUpProcess* process;
   UInt n_nodes;
   Addr start[MAX_NODES];
   SizeT size[MAX_NODES];
   EdgeKind edges[MAX_NODES][MAX_NODES]; // the strongest, by source and target
} RandomGraph;

// A bit for each node.
typedef ULong Nodes;

#define NODE(number) (1ULL << (number))
#define ALL_ROOTS (NODE(N_ROOTS) - 1)

// The roots, and blocks from a few sites. There are no edges yet.
RandomGraph random_graph_new(ULong* seed);

void random_graph_add_edges(RandomGraph* graph, ULong* seed);

// These nodes, and all that they reach by edges of at least this kind.
Nodes random_graph_reach(const RandomGraph* graph, Nodes from, EdgeKind least);

ULong random_graph_bytes(const RandomGraph* graph, Nodes nodes);
