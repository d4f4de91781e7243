// SPDX-License-Identifier: GPL-2.0-or-later
// The graph of pointers among the roots and blocks of the latest leak search, with its dominators.

#pragma once

#include "core/holders/flow_graph.h"
#include "core/holders/roots.h"

// The subjects of its vertices are block ids, and then the roots.
typedef struct {
   FlowGraph flow;
   Roots roots;
   UInt* origin; // by vertex, for blocks
   Vertex* dominator;
} HeapGraph;

HeapGraph heap_graph_build(void);
void heap_graph_free(HeapGraph* graph);

// NULL for a block.
ALWAYS_INLINE const Root* heap_graph_root(const HeapGraph* graph, Vertex vertex)
{
   UInt subject = graph->flow.subject_of[vertex];
   return subject < block_index.n_ids ? NULL : &graph->roots.items[subject - block_index.n_ids];
}

// Whether several roots reach the block, and no other block stands between it and all of them.
ALWAYS_INLINE Bool heap_graph_is_shared(const HeapGraph* graph, Vertex vertex)
{
   return graph->dominator[vertex] == 0 && graph->flow.parent[vertex] != 0;
}
