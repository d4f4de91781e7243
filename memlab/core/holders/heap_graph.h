// SPDX-License-Identifier: GPL-2.0-or-later
// The graph of pointers among the roots and blocks of a leak search, with its dominators.

#pragma once

#include "core/holders/dominators.h"
#include "core/holders/roots.h"

// Consecutive vertices of one origin and size. Each but the last has just one pointer, always at the same
// offset, to the start of the next. Whatever is true of one such step is true of them all.
typedef struct {
   Vertex first, last;
} Chain;

// A vertex's subject is a block's id, or `n_ids` plus the index of a root.
typedef struct {
   Study* study;
   FlowGraph flow;
   BlockId n_ids;
   Roots roots;
   UInt* origin; // by vertex, for blocks
   UInt* dominators;
   VECTOR(Chain) chains; // the long ones, in order
} HeapGraph;

HeapGraph heap_graph_build(Study* study);
void heap_graph_free(HeapGraph* graph);

// The vertex itself if it is in no chain.
Vertex heap_graph_end_of_chain(const HeapGraph* graph, Vertex vertex);

// NULL for a block.
ALWAYS_INLINE const Root* heap_graph_root(const HeapGraph* graph, Vertex vertex)
{
   UInt subject = graph->flow.subject_of[vertex];
   return subject < graph->n_ids ? NULL : &graph->roots.items[subject - graph->n_ids];
}

ALWAYS_INLINE Vertex heap_graph_dominator(const HeapGraph* graph, Vertex vertex)
{
   return dominator_in(graph->dominators, &graph->flow, vertex);
}

// Whether several roots reach the block, and no other block stands between it and all of them.
ALWAYS_INLINE Bool heap_graph_is_shared(const HeapGraph* graph, Vertex vertex)
{
   return heap_graph_dominator(graph, vertex) == 0 && graph->flow.parent[vertex] != 0;
}
