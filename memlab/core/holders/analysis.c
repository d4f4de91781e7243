// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of the analysis, in order.

#include "core/holders/analysis.h"

#include "core/holders/cycles.h"
#include "core/holders/interior.h"
#include "core/holders/tree.h"

Holders holders_analyse(
   const LeakSearch* search, const LossRecords* records, const Owners* owners, Origins* origins)
{
   Study study = {search, search->view, search->view->symbols, owners, origins};
   origins->shapes.symbols = study.symbols;
   Holders holders = {0};
   const UseAccounts* use = study.view->ledger->use;
   if (use)
      use->update_window();
   if (search->n_blocks > 0) {
      HeapGraph graph = heap_graph_build(&study);
      Folded folded = folding_run(&graph);
      holders.tree = tree_make(&graph, &folded);
      folding_free(&folded, &graph);
      if (records)
         holders.interior = interior_find(&graph, records);
      heap_graph_free(&graph);
      if (records)
         holders.cycles = cycles_find(&study, records);
      word_map_free(&study.class_by_word);
   }
   holders.tree.ms = clock_read_ms(&search->view->ledger->clock);
   holders.tree.knows_use = use != NULL;
   holders.tree.window = use ? use->window : (Window){WINDOW_NONE};
   return holders;
}

void holders_free(Holders* holders)
{
   vector_free(&holders->tree.nodes);
   vector_free(&holders->tree.ways);
   vector_free(&holders->cycles);
   vector_free(&holders->interior);
}
