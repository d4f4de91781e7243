// SPDX-License-Identifier: GPL-2.0-or-later
// Finds, for each vertex, the nearest one that every path to it must pass.

#pragma once

#include "core/holders/flow_graph.h"

// Gives a table for dominator_in. Free it with flow_graph_free_table.
UInt* dominators_find(const FlowGraph* graph);

// The vertex's immediate dominator, which always has a lower number. That is mostly its parent, so the table
// has only the bits that differ, and most of its pages are never written.
ALWAYS_INLINE Vertex dominator_in(const UInt* table, const FlowGraph* graph, Vertex vertex)
{
   return table[vertex] ^ graph->parent[vertex];
}
