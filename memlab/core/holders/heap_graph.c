// SPDX-License-Identifier: GPL-2.0-or-later
// The graph of pointers among the roots and blocks of the latest leak search.

#include "core/holders/heap_graph.h"

#include "core/holders/dominators.h"
#include "core/leaks/leak_search.h"
#include "scanning/scanning.h"

// The block that is being scanned is the latest vertex.
static void link_words(Addr start, Addr end, void* context)
{
   FlowGraph* flow = context;
   Block block;
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++)
      if (leak_search_find(*word, &block))
         flow_graph_link(flow, flow->n_vertices - 1, block.id);
}

static void explore(HeapGraph* graph, Vertex root, BlockId first)
{
   flow_graph_link(&graph->flow, root, first);
   for (Vertex vertex; (vertex = flow_graph_next(&graph->flow));) {
      Block block;
      block_index_get(graph->flow.subject_of[vertex], &block);
      graph->origin[vertex] = origin_of(&block);
      scan_block(&block, link_words, &graph->flow);
   }
}

static Bool has_all_blocks(const HeapGraph* graph)
{
   return graph->flow.n_vertices - 1 == graph->roots.count + leak_search.n_blocks;
}

// Leaders first. They reach the rest, unless another process has changed shared memory since the search.
static void explore_lost(HeapGraph* graph, Vertex root)
{
   for (UInt pass = 0; pass < 2; pass++)
      for (BlockId id = 0; id < leak_search.n_ids && !has_all_blocks(graph); id++)
         if (leak_search_has(id) && (pass > 0 || leak_search_kind(id) == LEAK_DEFINITE) &&
            !graph->flow.vertex_of[id])
            explore(graph, root, id);
}

// A frame mostly borrows what it points at, from a variable that outlives it. If such pointers counted, a
// cache would turn into shared memory whenever a thread was using it. Threads do share with each other.
static void give_precedence(FlowGraph* flow, const RootName* previous, const RootName* name)
{
   if (name->kind < HOLDER_STACK)
      return;
   if (name->kind > HOLDER_STACK || !previous || previous->kind != HOLDER_STACK)
      flow->closed_below = flow->n_vertices;
   if (!previous || previous->kind != HOLDER_STACK || previous->thread != name->thread)
      flow->closed_from = flow->n_vertices;
   flow->closed_to = flow->n_vertices;
}

HeapGraph heap_graph_build(void)
{
   HeapGraph graph = {.roots = roots_find()};
   graph.flow = flow_graph_make(block_index.n_ids + graph.roots.count);
   graph.origin = flow_graph_table(&graph.flow, sizeof(UInt));
   for (UInt i = 0; i < graph.roots.count; i++) {
      const Root* root = &graph.roots.items[i];
      give_precedence(&graph.flow, i > 0 ? &root[-1].name : NULL, &root->name);
      Vertex vertex = flow_graph_add_root(&graph.flow, block_index.n_ids + i);
      vector_for_each (pointer, &root->pointers)
         explore(&graph, vertex, pointer->block);
      if (root->name.kind == HOLDER_LOST)
         explore_lost(&graph, vertex);
   }
   vector_free(&graph.flow.pending);
   graph.dominator = dominators_find(&graph.flow);
   return graph;
}

void heap_graph_free(HeapGraph* graph)
{
   flow_graph_free_table(&graph->flow, graph->origin, sizeof(UInt));
   flow_graph_free_table(&graph->flow, graph->dominator, sizeof(Vertex));
   flow_graph_free(&graph->flow);
   roots_free(&graph->roots);
}
