// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where the pointers are that leave blocks possibly lost.

#include "core/holders/interior.h"

typedef struct {
   InteriorPointers pointers;
   const RootName* root;
   SizeT biggest; // the size of the block that its offsets are about
} Finding;

typedef struct {
   Study* study;
   const LossRecords* records;
   UChar* is_done; // by block id: counted if it is possibly lost, scanned if it is reachable
   Block scanned;
   VECTOR(Finding) findings;
   PairMap by_type_and_source; // counted from 1
} Search;

// Counts a possibly lost block under the first pointer that is found to it. `source` tells where that is: it
// is the number of a block's type, or the number of types plus the index of a root.
static void note_pointer(Search* search, BlockId id, UInt source, Finding finding)
{
   Study* study = search->study;
   Block block;
   if (!leak_search_has(study->search, id) || leak_search_kind(study->search, id) != LEAK_POSSIBLE ||
      search->is_done[id] || !view_get(study->view, id, &block))
      return;
   search->is_done[id] = True;
   if (loss_records_find(search->records, block.site, LEAK_POSSIBLE)->is_suppressed)
      return;
   finding.pointers.type = type_of_block(study, &block);
   UWord* number = pair_map_slot(&search->by_type_and_source, finding.pointers.type->number, source);
   if (!*number) {
      vector_push(&search->findings, finding);
      *number = search->findings.count;
   }
   Finding* known = &search->findings.items[*number - 1];
   Amount amount = {known->pointers.amount.bytes + block.size, known->pointers.amount.blocks + 1};
   finding.biggest = block.size;
   if (finding.biggest > known->biggest)
      *known = finding;
   known->pointers.amount = amount;
}

static void search_roots(Search* search, const Roots* roots)
{
   Study* study = search->study;
   for (UInt i = 0; i < roots->count; i++) {
      const RootName* name = &roots->items[i].name;
      vector_for_each (pointer, &roots->items[i].pointers) {
         InteriorPointers found = {.is_source_a_root = True,
            .has_source_offset = root_has_offsets(name),
            .source_offset = pointer->offset,
            .offset = pointer->depth};
         note_pointer(search, pointer->block, study->origins->n_types + i, (Finding){found, name});
      }
   }
}

static void search_words(Addr start, const UWord* words, SizeT count, void* context)
{
   Search* search = context;
   Study* study = search->study;
   const BlockType* type = type_of_block(study, &search->scanned);
   for (SizeT i = 0; i < count; i++) {
      Block block;
      if (!leak_search_find(study->search, words[i], &block) || words[i] == block.start)
         continue;
      InteriorPointers found = {.source = type->label,
         .has_source_offset = True,
         .source_offset = start + i * sizeof(UWord) - search->scanned.start,
         .offset = (words[i] & study->search->address_bits) - block.start};
      note_pointer(search, block.id, type->number, (Finding){found});
   }
}

// The graph tells which blocks are worth scanning again.
static void search_blocks(Search* search, const HeapGraph* graph)
{
   Study* study = search->study;
   for (BlockId id = 0; id < study->search->n_ids; id++) {
      if (!leak_search_has(study->search, id) || leak_search_kind(study->search, id) != LEAK_POSSIBLE ||
         search->is_done[id])
         continue;
      flow_graph_for_each_edge_into (edge, &graph->flow, graph->flow.vertex_of[id]) {
         BlockId source = graph->flow.subject_of[edge.source];
         if (heap_graph_root(graph, edge.source) ||
            leak_search_kind(study->search, source) != LEAK_REACHABLE || search->is_done[source])
            continue;
         search->is_done[source] = True;
         view_get(study->view, source, &search->scanned);
         view_scan(study->view, &search->scanned, search_words, search);
      }
   }
}

static Int compare_findings(const void* left, const void* right)
{
   return COMPARE(
      ((const Finding*)right)->pointers.amount.bytes, ((const Finding*)left)->pointers.amount.bytes);
}

InteriorList interior_find(const HeapGraph* graph, const LossRecords* records)
{
   Study* study = graph->study;
   InteriorList list = {0};
   if (records->totals.by_kind[LEAK_POSSIBLE].blocks == 0)
      return list;
   Search search = {study, records, host_map(study->search->n_ids)};
   search_roots(&search, &graph->roots);
   search_blocks(&search, graph);
   host_unmap(search.is_done, study->search->n_ids);
   pair_map_free(&search.by_type_and_source);

   vector_sort(&search.findings, compare_findings);
   search.findings.count = MIN_OF(search.findings.count, MAX_FINDINGS);
   vector_for_each (finding, &search.findings) {
      if (finding->root)
         finding->pointers.source = root_label(study->view, finding->root);
      vector_push(&list, finding->pointers);
   }
   vector_free(&search.findings);
   return list;
}
