// SPDX-License-Identifier: GPL-2.0-or-later
// Lengauer and Tarjan's dominator algorithm with path compression: O(edges * log vertices), and no recursion.

#include "core/holders/dominators.h"

// In the tables, 0 stands for the value that the entry has if the graph is a tree. Most of a heap
// is a tree, so most of their pages are never written and cost no memory.
typedef struct {
   const FlowGraph* graph;
   UInt* semidominator; // plus 1
   UInt* ancestor;      // plus 1: a short cut up the forest
   Vertex* lowest;      // the vertex with the least semidominator on the path that the short cut skips
   Vertex* waiting;     // the first vertex that has this one as its semidominator
   UInt* dominator;     // while a vertex waits, the next that waits for the same one
   VECTOR(Vertex) path;
} Solver;

ALWAYS_INLINE Vertex semidominator_of(const Solver* solver, Vertex vertex)
{
   return solver->semidominator[vertex] ? solver->semidominator[vertex] - 1 : solver->graph->parent[vertex];
}

ALWAYS_INLINE Vertex ancestor_of(const Solver* solver, Vertex vertex)
{
   return solver->ancestor[vertex] ? solver->ancestor[vertex] - 1 : solver->graph->parent[vertex];
}

ALWAYS_INLINE Vertex lowest_of(const Solver* solver, Vertex vertex)
{
   return solver->lowest[vertex] ? solver->lowest[vertex] : vertex;
}

ALWAYS_INLINE void set_dominator(Solver* solver, Vertex vertex, Vertex dominator)
{
   solver->dominator[vertex] = dominator ^ solver->graph->parent[vertex];
}

// Among the vertex and its ancestors that are numbered above `limit`, the one with the least semidominator.
static Vertex evaluate(Solver* solver, Vertex vertex, Vertex limit)
{
   for (Vertex at = vertex; ancestor_of(solver, at) > limit; at = ancestor_of(solver, at))
      vector_push(&solver->path, at);
   while (solver->path.count > 0) {
      Vertex at = solver->path.items[--solver->path.count];
      Vertex above = ancestor_of(solver, at);
      if (semidominator_of(solver, lowest_of(solver, above)) <
         semidominator_of(solver, lowest_of(solver, at)))
         solver->lowest[at] = lowest_of(solver, above);
      solver->ancestor[at] = ancestor_of(solver, above) + 1;
   }
   return lowest_of(solver, vertex);
}

// Each vertex that waits for this one gets its dominator, or else an earlier vertex that has the same
// dominator.
static void settle_waiting(Solver* solver, Vertex vertex)
{
   for (Vertex waiter = solver->waiting[vertex], next; waiter; waiter = next) {
      next = solver->dominator[waiter];
      Vertex lowest = evaluate(solver, waiter, vertex);
      set_dominator(solver, waiter, semidominator_of(solver, lowest) < vertex ? lowest : vertex);
   }
}

static void find_semidominator(Solver* solver, Vertex vertex)
{
   Vertex parent = solver->graph->parent[vertex];
   Vertex least = parent;
   flow_graph_for_each_edge_into (edge, solver->graph, vertex) {
      Vertex candidate =
         edge.source < vertex ? edge.source : semidominator_of(solver, evaluate(solver, edge.source, vertex));
      least = MIN_OF(least, candidate);
   }
   if (least == parent)
      return;
   solver->semidominator[vertex] = least + 1;
   solver->dominator[vertex] = solver->waiting[least];
   solver->waiting[least] = vertex;
}

UInt* dominators_find(const FlowGraph* graph)
{
   Solver solver = {graph};
   UInt** scratch[] = {&solver.semidominator, &solver.ancestor, &solver.lowest, &solver.waiting};
   for (UInt i = 0; i < COUNT_OF(scratch); i++)
      *scratch[i] = flow_graph_table(graph, sizeof(UInt));
   UInt* table = solver.dominator = flow_graph_table(graph, sizeof(UInt));

   for (Vertex vertex = graph->n_vertices - 1; vertex > 0; vertex--) {
      settle_waiting(&solver, vertex);
      find_semidominator(&solver, vertex);
   }
   settle_waiting(&solver, 0);
   for (Vertex vertex = 1; vertex < graph->n_vertices; vertex++) {
      Vertex found = dominator_in(table, graph, vertex);
      if (found != semidominator_of(&solver, vertex))
         set_dominator(&solver, vertex, dominator_in(table, graph, found));
   }

   for (UInt i = 0; i < COUNT_OF(scratch); i++)
      flow_graph_free_table(graph, *scratch[i], sizeof(UInt));
   vector_free(&solver.path);
   return table;
}
