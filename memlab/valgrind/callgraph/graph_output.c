// SPDX-License-Identifier: GPL-2.0-or-later
// The two forms of a call graph.

#include "callgraph/graph_output.h"

#include "output/reports.h"

static const CostEvent events[N_COSTS] = {
   [COST_INSTRUCTIONS] = {"Ir", "Instructions"},
   [COST_ALLOCATED] = {"AllocB", "Allocated bytes"},
   [COST_ALLOCATIONS] = {"AllocN", "Allocations"},
   [COST_LEAKED] = {"LeakB", "Leaked bytes"},
};

static const HChar* const json_keys[N_COSTS] = {"instructions", "allocated", "allocations", "leaked"};

void graph_write_callgrind(OutFile* file, const Graph* graph, Bool has_leaks, const HChar* trigger)
{
   HChar* description = VG_(malloc)("memlab.trigger", VG_(strlen)(trigger) + sizeof "Trigger: ");
   VG_(sprintf)(description, "Trigger: %s", trigger);
   CallgrindWriter writer;
   callgrind_begin(
      &writer, &file->out, current_recording(), events, has_leaks ? N_COSTS : COST_LEAKED, description);
   VG_(free)(description);

   vector_for_each (row, &graph->rows) {
      if (row == graph->rows.items || row->node != row[-1].node)
         callgrind_function(&writer, &graph->nodes.items[row->node].function);
      if (row->place.file != writer.source)
         callgrind_switch_file(&writer, row->place.file);
      if (row->callee == NO_CALLEE) {
         callgrind_line(&writer, row->place.line, row->costs);
      } else {
         const GraphNode* callee = &graph->nodes.items[row->callee];
         callgrind_call(
            &writer, row->place.line, &callee->function, callee->first_line, row->n_calls, row->costs);
      }
   }
   callgrind_end(&writer);
}

static void add_row(GraphRow* sum, const GraphRow* row)
{
   sum->n_calls += row->n_calls;
   for (Cost cost = 0; cost < N_COSTS; cost++)
      sum->costs[cost] += row->costs[cost];
}

static void write_costs(Json* json, const GraphRow* row)
{
   for (Cost cost = 0; cost < N_COSTS; cost++)
      json_count(json, json_keys[cost], row->costs[cost]);
}

static void write_functions(Json* json, const Graph* graph)
{
   json_open(json, "functions", '[');
   SizeT next = 0;
   for (UInt id = 0; id < graph->nodes.count; id++) {
      GraphRow own = {0};
      for (; next < graph->rows.count && graph->rows.items[next].node == id; next++)
         if (graph->rows.items[next].callee == NO_CALLEE)
            add_row(&own, &graph->rows.items[next]);
      const GraphNode* node = &graph->nodes.items[id];
      json_open(json, NULL, '{');
      json_string(json, "name", node->function.name);
      json_string(json, "file", node->function.file);
      json_count(json, "line", node->first_line);
      json_string(json, "object", node->function.object);
      write_costs(json, &own);
      json_close(json, '}');
   }
   json_close(json, ']');
}

static Int compare_calls(const void* left, const void* right)
{
   const GraphRow* a = left;
   const GraphRow* b = right;
   return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->callee, b->callee);
}

// One entry for each pair of functions, whatever the lines.
static void write_calls(Json* json, const Graph* graph)
{
   VECTOR(GraphRow) calls = {0};
   vector_for_each (row, &graph->rows)
      if (row->callee != NO_CALLEE)
         vector_push(&calls, *row);
   vector_sort(&calls, compare_calls);

   json_open(json, "calls", '[');
   for (SizeT i = 0; i < calls.count;) {
      GraphRow sum = calls.items[i++];
      while (i < calls.count && compare_calls(&sum, &calls.items[i]) == 0)
         add_row(&sum, &calls.items[i++]);
      json_open(json, NULL, '{');
      json_number(json, "caller", sum.node);
      json_number(json, "callee", sum.callee);
      json_number(json, "count", sum.n_calls);
      write_costs(json, &sum);
      json_close(json, '}');
   }
   json_close(json, ']');
   vector_free(&calls);
}

void graph_write_json(Json* json, const Graph* graph)
{
   json_open(json, "call_graph", '{');
   write_functions(json, graph);
   write_calls(json, graph);
   json_close(json, '}');
}
