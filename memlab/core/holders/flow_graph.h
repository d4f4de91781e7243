// SPDX-License-Identifier: GPL-2.0-or-later
// A graph whose vertices are numbered depth first while its edges are being found.
//
// The edges of the search tree cost one word each, so lists and trees need no table of edges.

#pragma once

#include "core/support/vector.h"

// Vertex 0 is the parent of all roots. The caller has its own number for each vertex, which is called its
// subject.
typedef UInt Vertex;

typedef struct {
   Vertex source;
   UInt next; // the next edge into the same vertex, counted from 1
} Edge;

typedef struct {
   Vertex source;
   UInt subject;
} PendingEdge;

typedef struct {
   UInt n_subjects;
   Vertex n_vertices;
   Vertex* vertex_of; // by subject; 0 until it is reached
   UInt* subject_of;
   Vertex* parent;
   UInt* first_edge; // of those that come from other vertices than the parent, counted from 1
   VECTOR(Edge) edges;
   VECTOR(PendingEdge) pending;

   // New edges into these vertices are left out, which lets earlier roots take precedence.
   Vertex closed_below;
   Vertex closed_from, closed_to;
} FlowGraph;

FlowGraph flow_graph_make(UInt n_subjects);
void flow_graph_free(FlowGraph* graph);

// Only while no edge is pending.
Vertex flow_graph_add_root(FlowGraph* graph, UInt subject);

void flow_graph_add_edge(FlowGraph* graph, Vertex source, Vertex target);

// `source` is the latest vertex, or the latest root while no edge is pending.
ALWAYS_INLINE void flow_graph_link(FlowGraph* graph, Vertex source, UInt subject)
{
   if (graph->vertex_of[subject])
      flow_graph_add_edge(graph, source, graph->vertex_of[subject]);
   else
      vector_push(&graph->pending, (PendingEdge){source, subject});
}

// The next new vertex, whose edges the caller then links; or 0 when all that can be reached has been.
Vertex flow_graph_next(FlowGraph* graph);

// Walks over the sources of all edges into a vertex, its parent first.
typedef struct {
   Vertex source;
   UInt next;
   Bool is_valid;
} EdgeCursor;

ALWAYS_INLINE EdgeCursor flow_graph_edge(const FlowGraph* graph, UInt number)
{
   if (!number)
      return (EdgeCursor){0};
   return (EdgeCursor){graph->edges.items[number - 1].source, graph->edges.items[number - 1].next, True};
}

#define flow_graph_for_each_edge_into(edge, graph, target)                                             \
   for (EdgeCursor edge = {(graph)->parent[target], (graph)->first_edge[target], True}; edge.is_valid; \
        edge = flow_graph_edge(graph, edge.next))

// Zeroed tables with a row for each vertex.
static inline void* flow_graph_table(const FlowGraph* graph, SizeT row_size)
{
   return host_map(((SizeT)graph->n_subjects + 1) * row_size);
}

static inline void flow_graph_free_table(const FlowGraph* graph, void* table, SizeT row_size)
{
   host_unmap(table, ((SizeT)graph->n_subjects + 1) * row_size);
}
