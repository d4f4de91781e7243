// SPDX-License-Identifier: GPL-2.0-or-later
// Searches breadth first from all roots at once, among the vertices that no other vertex dominates. Each
// vertex remembers only the first few roots to arrive, so the time is linear however many roots there are.

#include "core/holders/sharing.h"

typedef struct {
   Vertex target;
   UInt next; // counted from 1
} Successor;

// The graph in which each of those vertices stands for all that it dominates.
typedef struct {
   UInt* first; // by vertex, counted from 1
   VECTOR(Successor) successors;
} TopGraph;

typedef struct {
   Vertex vertex;
   Vertex root;
} Reach;

typedef VECTOR(Reach) Wave;

static void arrive(Sharers* sharers, Reach arrival, Wave* wave)
{
   Vertex* roots = sharers[arrival.vertex].roots;
   for (UInt i = 0; i < COUNT_OF(sharers->roots) && roots[i] != arrival.root; i++) {
      if (!roots[i]) {
         roots[i] = arrival.root;
         vector_push(wave, arrival);
         return;
      }
   }
}

// A root's own pointers count as nearer than those of the blocks that it retains.
static Wave first_wave(const HeapGraph* graph, Sharers* sharers)
{
   Wave wave = {0};
   for (Vertex vertex = 1; vertex < graph->flow.n_vertices; vertex++) {
      if (heap_graph_root(graph, vertex))
         vector_push(&wave, (Reach){vertex, vertex});
      if (!heap_graph_is_shared(graph, vertex))
         continue;
      flow_graph_for_each_edge_into (edge, &graph->flow, vertex)
         if (heap_graph_root(graph, edge.source))
            arrive(sharers, (Reach){vertex, edge.source}, &wave);
   }
   return wave;
}

static TopGraph condense(const HeapGraph* graph)
{
   const FlowGraph* flow = &graph->flow;
   Vertex* top = flow_graph_table(flow, sizeof(Vertex));
   for (Vertex vertex = 1; vertex < flow->n_vertices; vertex++) {
      Vertex dominator = heap_graph_dominator(graph, vertex);
      top[vertex] = dominator ? top[dominator] : vertex;
   }

   TopGraph condensed = {flow_graph_table(flow, sizeof(UInt))};
   for (Vertex vertex = 1; vertex < flow->n_vertices; vertex++) {
      if (!heap_graph_is_shared(graph, vertex))
         continue;
      flow_graph_for_each_edge_into (edge, flow, vertex) {
         UInt* first = &condensed.first[top[edge.source]];
         if (top[edge.source] == vertex)
            continue;
         vector_push(&condensed.successors, (Successor){vertex, *first});
         *first = condensed.successors.count;
      }
   }
   flow_graph_free_table(flow, top, sizeof(Vertex));
   return condensed;
}

Sharers* sharing_find(const HeapGraph* graph)
{
   TopGraph top = condense(graph);
   Sharers* sharers = flow_graph_table(&graph->flow, sizeof(Sharers));
   Wave wave = first_wave(graph, sharers);
   Wave next_wave = {0};
   while (wave.count > 0 && top.successors.items) {
      vector_for_each (arrival, &wave)
         for (UInt at = top.first[arrival->vertex]; at; at = top.successors.items[at - 1].next)
            arrive(sharers, (Reach){top.successors.items[at - 1].target, arrival->root}, &next_wave);
      Wave spent = wave;
      wave = next_wave;
      next_wave = spent;
      next_wave.count = 0;
   }
   vector_free(&wave);
   vector_free(&next_wave);
   vector_free(&top.successors);
   flow_graph_free_table(&graph->flow, top.first, sizeof(UInt));
   return sharers;
}
