// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded graphs of blocks in a made-up process.

#include "random_graph.h"

#include "check.h"

RandomGraph random_graph_new(ULong* seed)
{
   static const HChar* const root_names[N_ROOTS] = {"a", "b", "c", "d"};
   RandomGraph graph = {process_new(), N_ROOTS + 1 + random_below(seed, MAX_NODES - N_ROOTS)};
   for (UInt i = 0; i < graph.n_nodes; i++) {
      graph.size[i] = 2 * WORD + random_below(seed, 8 * WORD);
      graph.start[i] = i < N_ROOTS ? process_map(graph.process, AREA_GLOBAL, graph.size[i], root_names[i])
                                   : process_malloc(graph.process, graph.size[i], 1 + random_below(seed, 5));
   }
   return graph;
}

// The other words hold noise: small numbers, and addresses just outside blocks.
void random_graph_add_edges(RandomGraph* graph, ULong* seed)
{
   UInt percent_pointers = 5 + random_below(seed, 35);
   for (UInt source = 0; source < graph->n_nodes; source++) {
      for (SizeT offset = 0; offset + WORD <= graph->size[source]; offset += WORD) {
         UInt target = N_ROOTS + random_below(seed, graph->n_nodes - N_ROOTS);
         UWord noise[] = {0, random_below(seed, 1000), graph->start[target] - 1,
            graph->start[target] + graph->size[target]};
         EdgeKind kind = random_below(seed, 100) >= percent_pointers ? NO_EDGE
            : random_below(seed, 5) == 0                             ? TO_INTERIOR
                                                                     : TO_START;
         SizeT depth = kind == TO_INTERIOR ? 1 + random_below(seed, graph->size[target] - 1) : 0;
         process_store(graph->process, graph->start[source] + offset,
            kind ? graph->start[target] + depth : noise[random_below(seed, COUNT_OF(noise))]);
         graph->edges[source][target] = MAX_OF(graph->edges[source][target], kind);
      }
   }
}

Nodes random_graph_reach(const RandomGraph* graph, Nodes from, EdgeKind least)
{
   for (Nodes done = 0; done != from;) {
      UInt source = __builtin_ctzll(from & ~done);
      done |= NODE(source);
      for (UInt target = 0; target < graph->n_nodes; target++)
         from |= graph->edges[source][target] >= least ? NODE(target) : 0;
   }
   return from;
}

ULong random_graph_bytes(const RandomGraph* graph, Nodes nodes)
{
   ULong bytes = 0;
   for (UInt i = N_ROOTS; i < graph->n_nodes; i++)
      bytes += nodes & NODE(i) ? graph->size[i] : 0;
   return bytes;
}
