// SPDX-License-Identifier: GPL-2.0-or-later
// Dominators against their definition on random graphs, and on a shape that is slow for naive methods.

#include "check.h"
#include "core/holders/dominators.h"

#include <string.h>

enum { MAX_SIZE = 48, N_GRAPHS = 4000, NONE = MAX_SIZE, LONG = 300000 };

// The first subjects are the roots.
typedef struct {
   UInt size, n_roots;
   Bool has_edge[MAX_SIZE][MAX_SIZE];
} Matrix;

static void make_random(Matrix* matrix, ULong* seed)
{
   memset(matrix, 0, sizeof *matrix);
   matrix->n_roots = 1 + random_below(seed, 3);
   matrix->size = matrix->n_roots + 1 + random_below(seed, MAX_SIZE - matrix->n_roots);
   // A spine of varying bushiness, so that most is reachable and some is deep.
   UInt reach = 1 + random_below(seed, 6);
   for (UInt to = matrix->n_roots; to < matrix->size; to++)
      matrix->has_edge[to - 1 - random_below(seed, MIN_OF(to, reach))][to] = random_below(seed, 20) > 0;
   for (UInt extra = random_below(seed, matrix->size << random_below(seed, 3)); extra > 0; extra--) {
      UInt to = matrix->n_roots + random_below(seed, matrix->size - matrix->n_roots);
      matrix->has_edge[random_below(seed, matrix->size)][to] = True;
   }
}

static void link_row(FlowGraph* graph, const Matrix* matrix, Vertex vertex)
{
   for (UInt to = 0; to < matrix->size; to++)
      if (matrix->has_edge[graph->subject_of[vertex]][to])
         flow_graph_link(graph, vertex, to);
}

static FlowGraph explore(const Matrix* matrix)
{
   FlowGraph graph = flow_graph_make(matrix->size);
   for (UInt root = 0; root < matrix->n_roots; root++)
      for (Vertex vertex = flow_graph_add_root(&graph, root); vertex; vertex = flow_graph_next(&graph))
         link_row(&graph, matrix, vertex);
   return graph;
}

// As a set of bits.
static ULong reachable_without(const Matrix* matrix, UInt removed)
{
   ULong reached = ((1ULL << matrix->n_roots) - 1) & ~(1ULL << removed);
   for (ULong before = 0; before != reached;) {
      before = reached;
      for (UInt from = 0; from < matrix->size; from++)
         for (UInt to = 0; to < matrix->size && (reached >> from & 1); to++)
            if (matrix->has_edge[from][to] && to != removed)
               reached |= 1ULL << to;
   }
   return reached;
}

static Vertex* plain_dominators(const FlowGraph* graph)
{
   UInt* table = dominators_find(graph);
   for (Vertex vertex = 1; vertex < graph->n_vertices; vertex++)
      table[vertex] = dominator_in(table, graph, vertex);
   return table;
}

// Gives how many vertices have another dominator than their parent, which is where the work is.
static UInt check_against_definition(const Matrix* matrix)
{
   FlowGraph graph = explore(matrix);
   Vertex* dominator = plain_dominators(&graph);
   ULong reached = reachable_without(matrix, NONE);
   CHECK(graph.n_vertices == 1 + (UInt)__builtin_popcountll(reached));

   ULong retained[MAX_SIZE] = {0};
   UInt n_moved = 0;
   for (Vertex vertex = graph.n_vertices - 1; vertex > 0; vertex--) {
      UInt subject = graph.subject_of[vertex];
      retained[subject] |= 1ULL << subject;
      CHECK(retained[subject] == (reached & ~reachable_without(matrix, subject)));
      CHECK(dominator[vertex] < vertex);
      if (dominator[vertex])
         retained[graph.subject_of[dominator[vertex]]] |= retained[subject];
      n_moved += dominator[vertex] != graph.parent[vertex];
   }
   flow_graph_free_table(&graph, dominator, sizeof(Vertex));
   flow_graph_free(&graph);
   return n_moved;
}

static void test_random_graphs(void)
{
   static Matrix matrix;
   ULong seed = 6;
   UInt n_moved = 0;
   for (UInt i = 0; i < N_GRAPHS; i++) {
      make_random(&matrix, &seed);
      n_moved += check_against_definition(&matrix);
   }
   CHECK(n_moved > 5 * N_GRAPHS);
}

// A long two-way list whose last node points at many leaves, which a second root points at too.
static void test_long_list_with_shared_leaves(void)
{
   FlowGraph graph = flow_graph_make(2 * LONG + 1);
   for (Vertex vertex = flow_graph_add_root(&graph, 0); vertex; vertex = flow_graph_next(&graph)) {
      UInt subject = graph.subject_of[vertex];
      if (subject > 1 && subject < LONG)
         flow_graph_link(&graph, vertex, subject - 1);
      if (subject < LONG - 1)
         flow_graph_link(&graph, vertex, subject + 1);
      for (UInt leaf = LONG; subject == LONG - 1 && leaf < 2 * LONG; leaf++)
         flow_graph_link(&graph, vertex, leaf);
   }
   Vertex second = flow_graph_add_root(&graph, 2 * LONG);
   for (UInt leaf = LONG; leaf < 2 * LONG; leaf++)
      flow_graph_link(&graph, second, leaf);

   const Vertex* dominator = plain_dominators(&graph);
   for (UInt subject = 1; subject < 2 * LONG; subject++)
      CHECK(dominator[graph.vertex_of[subject]] == (subject < LONG ? graph.vertex_of[subject - 1] : 0));
}

static void test_closed_vertices_are_not_shared(void)
{
   FlowGraph graph = flow_graph_make(3);
   Vertex first = flow_graph_add_root(&graph, 0);
   flow_graph_link(&graph, first, 2);
   Vertex held = flow_graph_next(&graph);
   graph.closed_below = graph.n_vertices;
   flow_graph_link(&graph, flow_graph_add_root(&graph, 1), 2);
   CHECK(plain_dominators(&graph)[held] == first);
}

int main(void)
{
   test_random_graphs();
   test_long_list_with_shared_leaves();
   test_closed_vertices_are_not_shared();
   return 0;
}
