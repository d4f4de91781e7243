// SPDX-License-Identifier: GPL-2.0-or-later
// Builds the graph that is reported.

#include "callgraph/graph.h"

#include "callgraph/flows.h"
#include "callgraph/origins.h"
#include "platform/names.h"
#include "core/support/word_map.h"
#include "scanning/block_index.h"

// The costs after the first, as paths and edges keep them.
enum { HEAP_ALLOCATED, HEAP_ALLOCATIONS, HEAP_LEAKED, N_HEAP_COSTS };

typedef struct {
   Graph graph;
   Period period;
   VECTOR(Function*) numbered;
   PairMap nodes_by_name;
   PairMap rows_by_place;
} Builder;

static ULong read_counter(const Builder* builder, const Counter* counter)
{
   return counter->value - (builder->period == SINCE_DUMP ? counter->dumped : 0);
}

static UInt number_of(const HChar* name)
{
   return name ? name_number(name) : 0;
}

static Bool is_same_function(const CostFunction* a, const CostFunction* b)
{
   return a->name == b->name && a->file == b->file && a->object == b->object;
}

// A library that was loaded twice has two of each function, which share a node.
static UInt node_of(Builder* builder, Function* function)
{
   if (function->node)
      return function->node - 1;
   const CostFunction* description = function_describe(function);
   ULong where = hash_step((UWord)description->file, (UWord)description->object);
   UWord* known = pair_map_slot(&builder->nodes_by_name, (UWord)description->name, where);
   if (!*known || !is_same_function(&builder->graph.nodes.items[*known - 1].function, description)) {
      vector_push(&builder->graph.nodes, (GraphNode){*description, function->first_line});
      *known = builder->graph.nodes.count;
   }
   function->node = *known;
   vector_push(&builder->numbered, function);
   return function->node - 1;
}

static Int compare_rows(const void* left, const void* right)
{
   const GraphRow* a = left;
   const GraphRow* b = right;
   if (a->node != b->node)
      return COMPARE(a->node, b->node);
   if (a->place.file != b->place.file)
      return COMPARE(number_of(a->place.file), number_of(b->place.file));
   // A line's own costs come before its calls.
   return a->place.line != b->place.line ? COMPARE(a->place.line, b->place.line)
                                         : COMPARE(a->callee + 1, b->callee + 1);
}

// Valid until the next row is asked for.
static GraphRow* row_at(Builder* builder, Function* function, Addr address, UInt callee)
{
   GraphRow row = {node_of(builder, function), callee, function_line(function, address)};
   if (!row.place.file)
      row.place.file = function->description.file;
   ULong hash = hash_step(hash_step((UWord)row.place.file, row.place.line), callee);
   // The map has the number of a row with this hash. In the rare case that it is another, the next is tried.
   for (;; hash++) {
      UWord* known = pair_map_slot(&builder->rows_by_place, row.node, hash);
      if (!*known) {
         vector_push(&builder->graph.rows, row);
         *known = builder->graph.rows.count;
      }
      if (compare_rows(&builder->graph.rows.items[*known - 1], &row) == 0)
         return &builder->graph.rows.items[*known - 1];
   }
}

static Bool is_shown(const Function* function)
{
   return function != &outside && function != &linkage_stubs;
}

static void add_stretches(Builder* builder)
{
   vector_for_each (item, &all_stretches) {
      const Stretch* stretch = *item;
      ULong runs = is_shown(stretch->function) ? read_counter(builder, &stretch->runs) : 0;
      for (UInt i = 0; runs && i < stretch->n_instructions; i++)
         row_at(builder, stretch->function, stretch->instructions[i], NO_CALLEE)->costs[COST_INSTRUCTIONS] +=
            runs;
   }
}

static void find_leaks(const LossRecords* records)
{
   for (BlockId id = 0; id < leak_search.n_ids; id++) {
      Block block;
      if (!leak_search_has(&leak_search, id) || leak_search_kind(&leak_search, id) < LEAK_INDIRECT ||
         !block_index_get(id, &block))
         continue;
      Path* origin = origin_of_block(&block);
      if (origin &&
         !loss_records_find(records, block.site, leak_search_kind(&leak_search, id))->is_suppressed)
         origin->heap_costs[HEAP_LEAKED] += block.size;
   }
}

static void add_heap_costs(ULong* sums, const ULong* costs)
{
   for (UInt i = 0; i < N_HEAP_COSTS; i++)
      sums[i] += costs[i];
}

// Gives each origin's costs to its line, and to every edge of its path.
static void add_origins(Builder* builder, const LossRecords* records)
{
   vector_for_each (edge, &all_edges)
      VG_(memset)((*edge)->heap_costs, 0, sizeof(*edge)->heap_costs);
   vector_for_each (path, &all_paths) {
      (*path)->heap_costs[HEAP_ALLOCATED] = read_counter(builder, &(*path)->bytes);
      (*path)->heap_costs[HEAP_ALLOCATIONS] = read_counter(builder, &(*path)->blocks);
      (*path)->heap_costs[HEAP_LEAKED] = 0;
   }
   if (records)
      find_leaks(records);
   for (SizeT id = all_paths.count - 1; id > 0; id--) {
      const Path* path = all_paths.items[id];
      if (!path->heap_costs[HEAP_ALLOCATIONS] && !path->heap_costs[HEAP_LEAKED])
         continue;
      add_heap_costs(path->outer->heap_costs, path->heap_costs);
      if (path->edge)
         add_heap_costs(path->edge->heap_costs, path->heap_costs);
      else if (is_shown(path->site->caller))
         add_heap_costs(
            row_at(builder, path->site->caller, path->site->address, NO_CALLEE)->costs + COST_ALLOCATED,
            path->heap_costs);
   }
}

static void add_edge(Builder* builder, const Edge* edge)
{
   const CallSite* site = edge->site;
   ULong instructions = read_counter(builder, &edge->instructions);
   // A call that was open at the last dump is in both files.
   ULong n_calls = MAX_OF(read_counter(builder, &edge->calls), instructions > 0);
   if (n_calls == 0 || !is_shown(site->caller) || edge->callee == &outside)
      return;
   Bool is_stub = edge->callee == &linkage_stubs;
   UInt callee = is_stub ? NO_CALLEE : node_of(builder, edge->callee);
   GraphRow* row = row_at(builder, site->caller, site->address, callee);
   row->costs[COST_INSTRUCTIONS] += instructions;
   if (!is_stub) {
      row->n_calls += n_calls;
      add_heap_costs(row->costs + COST_ALLOCATED, edge->heap_costs);
   }
}

Graph graph_build(Period period, const LossRecords* records)
{
   Builder builder = {.period = period};
   flows_for_each(call_stack_settle);
   add_stretches(&builder);
   add_origins(&builder, records);
   vector_for_each (edge, &all_edges)
      add_edge(&builder, *edge);
   vector_sort(&builder.graph.rows, compare_rows);

   vector_for_each (function, &builder.numbered)
      (*function)->node = 0;
   vector_free(&builder.numbered);
   pair_map_free(&builder.nodes_by_name);
   pair_map_free(&builder.rows_by_place);
   return builder.graph;
}

void graph_free(Graph* graph)
{
   vector_free(&graph->nodes);
   vector_free(&graph->rows);
}
