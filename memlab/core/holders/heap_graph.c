// SPDX-License-Identifier: GPL-2.0-or-later
// The graph of pointers among the roots and blocks of a leak search.

#include "core/holders/heap_graph.h"

#include "core/holders/origins.h"
#include "core/look_ahead.h"

enum { SHORTEST_CHAIN = 64 };

// What a block has in common with the others of a chain.
typedef struct {
   UInt origin;
   SizeT size;
   UWord offset; // of its last pointer
} Link;

typedef struct {
   HeapGraph* graph;
   SizeT n_pointers;
   Addr last_pointer;
   Bool points_at_start;
} Scan;

// The block that is being scanned is the latest vertex.
static void link_words(Addr start, const UWord* words, SizeT count, void* context)
{
   Scan* scan = context;
   FlowGraph* flow = &scan->graph->flow;
   const LeakSearch* search = scan->graph->study->search;
   Block block;
   for (SizeT i = 0; i < count; i++) {
      look_ahead_in_span(search->view, words, i, count, flow->vertex_of, sizeof(Vertex));
      if (leak_search_find(search, words[i], &block)) {
         flow_graph_link(flow, flow->n_vertices - 1, block.id);
         scan->n_pointers++;
         scan->last_pointer = start + i * sizeof(UWord);
         scan->points_at_start = words[i] == block.start;
      }
   }
}

static void end_chain(HeapGraph* graph, Chain chain)
{
   if (chain.last - chain.first >= SHORTEST_CHAIN)
      vector_push(&graph->chains, chain);
}

static void look_ahead(const View* view, const FlowGraph* flow)
{
   BlockId ids[2 * BATCH];
   for (SizeT i = 0; i < COUNT_OF(ids); i++)
      ids[i] = flow->pending.items[flow->pending.count - 1 - i].subject;
   look_ahead_at_blocks((LookAhead){view, flow->vertex_of, sizeof(Vertex)}, ids);
}

static void explore(HeapGraph* graph, Vertex root, BlockId first)
{
   Study* study = graph->study;
   Chain chain = {0};
   Link common = {0};
   flow_graph_link(&graph->flow, root, first);
   SizeT mark = 0;
   for (Vertex vertex; (vertex = flow_graph_next(&graph->flow));) {
      if (look_ahead_is_due(study->view, &mark, graph->flow.pending.count))
         look_ahead(study->view, &graph->flow);
      Block block;
      Scan scan = {graph};
      view_get(study->view, graph->flow.subject_of[vertex], &block);
      graph->origin[vertex] = origin_of(study, &block);
      view_scan(study->view, &block, link_words, &scan);
      if (scan.n_pointers != 1 || !scan.points_at_start)
         continue;
      Link link = {graph->origin[vertex], block.size, scan.last_pointer - block.start};
      if (vertex != chain.last + 1 || graph->flow.parent[vertex] != chain.last ||
         link.origin != common.origin || link.size != common.size || link.offset != common.offset) {
         end_chain(graph, chain);
         chain.first = vertex;
         common = link;
      }
      chain.last = vertex;
   }
   end_chain(graph, chain);
}

static Bool has_all_blocks(const HeapGraph* graph)
{
   return graph->flow.n_vertices - 1 == graph->roots.count + graph->study->search->n_blocks;
}

// The definitely lost blocks come first, and lead to all other lost blocks. The second pass is for blocks
// that nothing reaches any more, because another process has changed shared memory since the search.
static void explore_lost(HeapGraph* graph, Vertex root)
{
   Study* study = graph->study;
   for (UInt pass = 0; pass < 2; pass++)
      for (BlockId id = 0; id < study->search->n_ids && !has_all_blocks(graph); id++)
         if (leak_search_has(study->search, id) &&
            (pass > 0 || leak_search_kind(study->search, id) == LEAK_DEFINITE) && !graph->flow.vertex_of[id])
            explore(graph, root, id);
}

// Drops the edges from a frame or a register into blocks that an earlier root has reached. A frame mostly
// borrows such a pointer from a variable that outlives it. If it counted, a cache would turn into shared
// memory whenever a thread was using it. The stacks of different threads are equals, and do share.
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

HeapGraph heap_graph_build(Study* study)
{
   HeapGraph graph = {study, .n_ids = study->view->n_ids, .roots = roots_find(study)};
   graph.flow = flow_graph_make(study->view->n_ids + graph.roots.count);
   graph.origin = flow_graph_table(&graph.flow, sizeof(UInt));
   for (UInt i = 0; i < graph.roots.count; i++) {
      const Root* root = &graph.roots.items[i];
      give_precedence(&graph.flow, i > 0 ? &root[-1].name : NULL, &root->name);
      Vertex vertex = flow_graph_add_root(&graph.flow, study->view->n_ids + i);
      vector_for_each (pointer, &root->pointers)
         explore(&graph, vertex, pointer->block);
      if (root->name.kind == HOLDER_LOST)
         explore_lost(&graph, vertex);
   }
   vector_free(&graph.flow.pending);
   graph.dominators = dominators_find(&graph.flow);
   return graph;
}

void heap_graph_free(HeapGraph* graph)
{
   flow_graph_free_table(&graph->flow, graph->origin, sizeof(UInt));
   flow_graph_free_table(&graph->flow, graph->dominators, sizeof(UInt));
   flow_graph_free(&graph->flow);
   roots_free(&graph->roots);
   vector_free(&graph->chains);
}

Vertex heap_graph_end_of_chain(const HeapGraph* graph, Vertex vertex)
{
   SizeT n_before = 0;
   for (SizeT high = graph->chains.count; n_before < high;) {
      SizeT middle = n_before + (high - n_before) / 2;
      if (graph->chains.items[middle].first <= vertex)
         n_before = middle + 1;
      else
         high = middle;
   }
   return n_before > 0 ? MAX_OF(graph->chains.items[n_before - 1].last, vertex) : vertex;
}
