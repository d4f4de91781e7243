// SPDX-License-Identifier: GPL-2.0-or-later
// The verdicts on random graphs, for malloc's blocks and for a pool's, against their definitions. Also how
// loss records merge sites.

#include "check.h"
#include "random_graph.h"

enum { N_TRIALS = 500 };

// How often each verdict came up, to show that the graphs test them all.
static ULong n_seen[N_LEAK_KINDS];

static Nodes nodes_of_kind(const RandomGraph* graph, const LeakKind* kinds, LeakKind kind)
{
   Nodes nodes = 0;
   for (UInt i = N_ROOTS; i < graph->n_nodes; i++)
      nodes |= kinds[i] == kind ? NODE(i) : 0;
   n_seen[kind] += __builtin_popcountll(nodes);
   return nodes;
}

static void check_verdicts(const RandomGraph* graph, const LeakKind* kinds, ULong led_bytes)
{
   Nodes reachable = random_graph_reach(graph, ALL_ROOTS, TO_START);
   Nodes found = random_graph_reach(graph, ALL_ROOTS, TO_INTERIOR);
   Nodes definite = nodes_of_kind(graph, kinds, LEAK_DEFINITE);
   Nodes indirect = nodes_of_kind(graph, kinds, LEAK_INDIRECT);
   CHECK(nodes_of_kind(graph, kinds, LEAK_REACHABLE) == (reachable & ~ALL_ROOTS));
   CHECK(nodes_of_kind(graph, kinds, LEAK_POSSIBLE) == (found & ~reachable));
   CHECK((random_graph_reach(graph, definite, TO_INTERIOR) & ~found) == (definite | indirect));
   CHECK(led_bytes == random_graph_bytes(graph, indirect));

   // A lost block that is on no cycle is definitely lost exactly if no block points to it.
   for (UInt i = N_ROOTS; i < graph->n_nodes; i++) {
      Nodes sources = 0;
      for (UInt source = 0; source < graph->n_nodes; source++)
         sources |= source != i && graph->edges[source][i] ? NODE(source) : 0;
      if (!(found & NODE(i)) && !(random_graph_reach(graph, NODE(i), TO_INTERIOR) & sources))
         CHECK((kinds[i] == LEAK_DEFINITE) == !sources);
   }
}

static void check_malloc_blocks(ULong seed)
{
   RandomGraph graph = random_graph_new(&seed);
   MadeUpProcess* process = graph.process;
   random_graph_add_edges(&graph, &seed);
   process_search(process, 0);

   LeakKind kinds[MAX_NODES] = {0};
   ULong bytes[N_LEAK_KINDS] = {0};
   for (UInt i = N_ROOTS; i < graph.n_nodes; i++) {
      kinds[i] = process_verdict(process, graph.start[i]);
      bytes[kinds[i]] += graph.size[i];
      CHECK(kinds[i] != LEAK_INDIRECT || graph.edges[process->search.claimed_by[i]][i]);
   }
   ULong led_bytes = 0;
   vector_for_each (record, &process->records.sorted)
      led_bytes += (*record)->now.indirect_bytes;
   check_verdicts(&graph, kinds, led_bytes);
   for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++)
      CHECK(process->records.totals.by_kind[kind].bytes == bytes[kind]);
   process_delete(process);
}

// The blocks are carved out of one arena, each from a site of its own. The first is at the arena's start, so
// the pool's pointer to the arena looks like a pointer to it. A freed block after them still points to every
// one.
static void check_pool_blocks(ULong seed)
{
   enum { SLOT = 16 * WORD };
   RandomGraph graph = random_graph_new(&seed);
   MadeUpProcess* process = graph.process;
   Addr arena = process_malloc(process, MAX_NODES * (SLOT + WORD), 1);
   Addr freed = arena + MAX_NODES * SLOT;
   Addr pool = process_map(process, AREA_GLOBAL, WORD, "pool");
   Heap heap;
   BlockTable table;
   UInt site_ids[MAX_NODES] = {0};
   heap_start(&process->ledger, &heap, "pool");
   block_table_start(&process->ledger, &table, &heap, TABLE_OF_POINTERS, sizeof(TableBlock));
   for (UInt i = N_ROOTS; i < graph.n_nodes; i++) {
      graph.start[i] = arena + (i - N_ROOTS) * SLOT;
      Site* site = process_site(process, &heap, i, 0);
      site_ids[i] = site->id;
      block_table_add(&table, graph.start[i], graph.size[i], site);
      process_store(process, freed + i * WORD, graph.start[i]);
   }
   former_blocks_add(&table.former, freed, MAX_NODES * WORD);
   process_store(process, pool, arena);
   *word_map_slot(&table.arena_pointers, pool) = arena;
   random_graph_add_edges(&graph, &seed);

   process_search(process, 0);
   leak_search_add_table(&process->search, &table);

   LeakKind kinds[MAX_NODES] = {0};
   ULong led_bytes = 0;
   for (UInt i = N_ROOTS; i < graph.n_nodes; i++) {
      const SiteVerdicts* verdicts = &process->search.by_site[site_ids[i]];
      while (verdicts->by_kind[kinds[i]].blocks == 0)
         CHECK(++kinds[i] < N_LEAK_KINDS);
      led_bytes += verdicts->led_bytes;
   }
   check_verdicts(&graph, kinds, led_bytes);
   CHECK(process_verdict(process, arena) == LEAK_REACHABLE);
   process_delete(process);
}

static void check_roots_outside_memory(void)
{
   MadeUpProcess* process = process_new();
   Addr in_register = process->in_register = process_malloc(process, 32, 1);
   Addr in_kernel = process_malloc(process, 32, 1);
   Addr empty = process_malloc(process, 0, 1);
   process->in_kernel = in_kernel + 20;
   process_store(process, in_kernel, empty);
   process_search(process, 0);
   CHECK(process_verdict(process, in_register) == LEAK_REACHABLE &&
      process_verdict(process, empty) == LEAK_REACHABLE);
   CHECK(process->search.by_heuristic[HEURISTIC_KERNEL].bytes == 32);
   process_delete(process);
}

static SizeT count_records(MadeUpProcess* process, UInt n_frames)
{
   LossRecords records = {{0}};
   loss_records_update(&records, &process->search, n_frames);
   SizeT count = records.sorted.count;
   loss_records_free(&records);
   return count;
}

static void check_merging(void)
{
   MadeUpProcess* process = process_new();
   Site* sites[3];
   for (UInt i = 0; i < COUNT_OF(sites); i++) {
      process_malloc(process, 8, 9);
      process->areas.items[i].site = sites[i] =
         process_site(process, &process->ledger.main_heap, 1 + i / 2, i);
   }
   process_search(process, 0);
   CHECK(count_records(process, 0) == 1 && count_records(process, 1) == 2 && count_records(process, 2) == 3);

   // In this host, another epoch means that other code is at the same addresses.
   sites[1]->epoch++;
   CHECK(count_records(process, 1) == 3);

   const LossRecord* record = loss_records_find(&process->records, sites[0], LEAK_DEFINITE);
   process->in_register = process->areas.items[0].start;
   process_search(process, 0);
   CHECK(record->before.direct.bytes == 8 && record->now.direct.bytes == 0);
   CHECK(loss_record_is_selected(record, DELTA_CHANGED) && !loss_record_is_selected(record, DELTA_INCREASED));
   CHECK(loss_record_is_selected(loss_records_find(&process->records, sites[0], LEAK_REACHABLE), DELTA_NEW));
   process_delete(process);
}

int main(void)
{
   for (ULong seed = 0; seed < N_TRIALS; seed++) {
      check_malloc_blocks(seed);
      check_pool_blocks(seed);
   }
   for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++)
      CHECK(n_seen[kind] > N_TRIALS);
   check_roots_outside_memory();
   check_merging();
}
