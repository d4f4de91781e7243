// SPDX-License-Identifier: GPL-2.0-or-later
// What each root retains in random graphs, against the definition: the blocks that would become unreachable
// if it let go. Also how lists, classes and lost cycles are folded.

#include "check.h"
#include "random_graph.h"

enum { N_TRIALS = 500, LIST_LENGTH = 3000 };

static ULong n_trials_with_sharing;

static ULong retained_by(const HolderTree* tree, HolderKind kind, Addr address)
{
   ULong bytes = 0;
   vector_for_each (node, &tree->nodes)
      if (node->kind == kind && node->root.address == address)
         bytes += node->retained.bytes;
   return bytes;
}

static void check_sums(const HolderTree* tree)
{
   for (UInt i = 0; i < tree->nodes.count; i++) {
      ULong bytes = tree->nodes.items[i].own.bytes;
      for (UInt child = i + 1; child < tree->nodes.count; child++)
         bytes += tree->nodes.items[child].parent == i ? tree->nodes.items[child].retained.bytes : 0;
      CHECK(bytes == tree->nodes.items[i].retained.bytes);
   }
}

static void check_random_graph(ULong seed)
{
   RandomGraph graph = random_graph_new(&seed);
   random_graph_add_edges(&graph, &seed);
   process_search(graph.process, 0);
   Holders holders = process_holders(graph.process);

   Nodes found = random_graph_reach(&graph, ALL_ROOTS, TO_INTERIOR);
   Nodes shared = found;
   for (UInt root = 0; root < N_ROOTS; root++) {
      Nodes retained = found & ~random_graph_reach(&graph, ALL_ROOTS & ~NODE(root), TO_INTERIOR);
      CHECK(retained_by(&holders.tree, HOLDER_GLOBAL, graph.start[root]) ==
         random_graph_bytes(&graph, retained));
      shared &= ~retained;
   }
   CHECK(retained_by(&holders.tree, HOLDER_SHARED, 0) == random_graph_bytes(&graph, shared));
   CHECK(retained_by(&holders.tree, HOLDER_LOST, 0) == random_graph_bytes(&graph, ~found));
   CHECK(holders.tree.total.bytes == graph.process->ledger.main_heap.now.live.bytes);
   check_sums(&holders.tree);
   n_trials_with_sharing += shared != 0;
   holders_free(&holders);
   process_delete(graph.process);
}

// Each node has the next one and a buffer. A frame points into the middle of the list, and takes nothing from
// it.
static void check_list(void)
{
   MadeUpProcess* process = process_new();
   UWord vtable = process_vtable(process, "4Node");
   Addr head = process_map(process, AREA_GLOBAL, WORD, "head");
   Addr stack = process_map(process, AREA_STACK, WORD, NULL);
   for (Addr link = head, i = 0; i < LIST_LENGTH; i++) {
      Addr node = process_malloc(process, 3 * WORD, 1);
      process_store_bytes(process, node, (UWord[]){vtable, 0, process_malloc(process, 100, 2)}, 3 * WORD);
      process_store(process, link, node);
      if (i == LIST_LENGTH / 2)
         process_store(process, stack, node);
      link = node + WORD;
   }
   process_search(process, 0);
   Holders holders = process_holders(process);

   const HolderNode* nodes = holders.tree.nodes.items;
   CHECK(holders.tree.nodes.count == 3);
   CHECK(text_equals(nodes[0].label, "global 'head'") && nodes[0].retained.blocks == 2 * LIST_LENGTH);
   CHECK(nodes[1].parent == 0 && nodes[1].is_folded && nodes[1].own.blocks == LIST_LENGTH);
   CHECK(text_equals(nodes[1].label, "Node from make1 (app.c:1)"));
   CHECK(nodes[2].parent == 1 && !nodes[2].is_folded && nodes[2].own.bytes == 100 * LIST_LENGTH);
   holders_free(&holders);
   process_delete(process);
}

static void check_lost_cycles(void)
{
   MadeUpProcess* process = process_new();
   for (UInt i = 0; i < 10; i++) {
      Addr parent = process_malloc(process, 8 * WORD, 1);
      Addr child = process_malloc(process, 2 * WORD, 2);
      process_store(process, parent + 7 * WORD, child);
      process_store(process, child + WORD, parent);
   }
   process_search(process, 0);
   Holders holders = process_holders(process);

   const Cycle* cycle = holders.cycles.items;
   CHECK(holders.cycles.count == 1 && cycle->count == 10 && cycle->lost.bytes == 100 * WORD);
   CHECK(cycle->n_links == 2 && cycle->links[0].offset == 7 * WORD && cycle->links[1].offset == WORD);
   holders_free(&holders);
   process_delete(process);
}

int main(void)
{
   for (ULong seed = 0; seed < N_TRIALS; seed++)
      check_random_graph(seed);
   CHECK(n_trials_with_sharing > N_TRIALS / 4 && n_trials_with_sharing < N_TRIALS);
   check_list();
   check_lost_cycles();
}
