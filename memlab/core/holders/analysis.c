// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of the analysis, in order.

#include "core/holders/analysis.h"

#include "core/accounts/clock.h"
#include "core/holders/classes.h"
#include "core/holders/cycles.h"
#include "core/holders/interior.h"
#include "core/holders/tree.h"
#include "holders/data_symbols.h"

Holders holders_analyse(const LossRecords* records)
{
   Holders holders = {0};
   if (leak_search.n_blocks > 0) {
      classes_prepare();
      HeapGraph graph = heap_graph_build();
      Folded folded = folding_run(&graph);
      holders.tree = tree_make(&graph, &folded);
      folding_free(&folded);
      if (records)
         holders.interior = interior_find(&graph, records);
      heap_graph_free(&graph);
      if (records)
         holders.cycles = cycles_find(records);
      data_symbols_forget();
   }
   holders.tree.ms = clock_ms();
   return holders;
}

void holders_free(Holders* holders)
{
   vector_free(&holders->tree.nodes);
   vector_free(&holders->cycles);
   vector_free(&holders->interior);
}
