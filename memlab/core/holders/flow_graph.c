// SPDX-License-Identifier: GPL-2.0-or-later
// A graph whose vertices are numbered depth first while its edges are being found.

#include "core/holders/flow_graph.h"

FlowGraph flow_graph_make(UInt n_subjects)
{
   FlowGraph graph = {.n_subjects = n_subjects, .n_vertices = 1};
   graph.vertex_of = flow_graph_table(&graph, sizeof(Vertex));
   graph.subject_of = flow_graph_table(&graph, sizeof(UInt));
   graph.parent = flow_graph_table(&graph, sizeof(Vertex));
   graph.first_edge = flow_graph_table(&graph, sizeof(UInt));
   return graph;
}

void flow_graph_free(FlowGraph* graph)
{
   flow_graph_free_table(graph, graph->vertex_of, sizeof(Vertex));
   flow_graph_free_table(graph, graph->subject_of, sizeof(UInt));
   flow_graph_free_table(graph, graph->parent, sizeof(Vertex));
   flow_graph_free_table(graph, graph->first_edge, sizeof(UInt));
   vector_free(&graph->edges);
   vector_free(&graph->pending);
}

static Vertex add_vertex(FlowGraph* graph, Vertex parent, UInt subject)
{
   Vertex vertex = graph->n_vertices++;
   graph->vertex_of[subject] = vertex;
   graph->subject_of[vertex] = subject;
   graph->parent[vertex] = parent;
   return vertex;
}

Vertex flow_graph_add_root(FlowGraph* graph, UInt subject)
{
   ASSERT(graph->pending.count == 0);
   return add_vertex(graph, 0, subject);
}

void flow_graph_add_edge(FlowGraph* graph, Vertex source, Vertex target)
{
   if (target < graph->closed_below || (target >= graph->closed_from && target < graph->closed_to) ||
      source == target || source == graph->parent[target])
      return;
   UInt latest = graph->first_edge[target];
   if (latest && graph->edges.items[latest - 1].source == source)
      return;
   ASSERT_OR_SAY(graph->edges.count < ~0U, "too many pointers to find their holders; use --holders=0");
   vector_push(&graph->edges, (Edge){source, latest});
   graph->first_edge[target] = graph->edges.count;
}

Vertex flow_graph_next(FlowGraph* graph)
{
   while (graph->pending.count > 0) {
      PendingEdge edge = graph->pending.items[--graph->pending.count];
      if (!graph->vertex_of[edge.subject])
         return add_vertex(graph, edge.source, edge.subject);
      flow_graph_add_edge(graph, edge.source, graph->vertex_of[edge.subject]);
   }
   return 0;
}
