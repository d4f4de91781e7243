// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where the pointers are that leave blocks possibly lost.

#include "core/holders/interior.h"

#include "core/support/word_map.h"
#include "scanning/scanning.h"

typedef struct {
   InteriorPointers pointers;
   const RootName* root;
   SizeT biggest; // the size of the block that its offsets are about
} Finding;

typedef struct {
   const LossRecords* records;
   UChar* is_done; // by block id: counted if it is possibly lost, scanned if it is reachable
   Block scanned;
   VECTOR(Finding) findings;
   PairMap by_type_and_source; // counted from 1
} Search;

// Counts the block under its first pointer. `source` numbers the roots after the types.
static void note_pointer(Search* search, BlockId id, UInt source, Finding finding)
{
   Block block;
   if (!leak_search_has(id) || leak_search_kind(id) != LEAK_POSSIBLE || search->is_done[id] ||
      !block_index_get(id, &block))
      return;
   search->is_done[id] = True;
   if (loss_records_find(search->records, block.site, LEAK_POSSIBLE)->is_suppressed)
      return;
   finding.pointers.type = type_of_block(&block);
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
   for (UInt i = 0; i < roots->count; i++) {
      const RootName* name = &roots->items[i].name;
      vector_for_each (pointer, &roots->items[i].pointers) {
         InteriorPointers found = {.is_source_a_root = True,
            .has_source_offset = root_has_offsets(name),
            .source_offset = pointer->offset,
            .offset = pointer->depth};
         note_pointer(search, pointer->block, n_block_types + i, (Finding){found, name});
      }
   }
}

static void search_words(Addr start, Addr end, void* context)
{
   Search* search = context;
   const BlockType* type = type_of_block(&search->scanned);
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++) {
      Block block;
      if (!leak_search_find(*word, &block) || *word == block.start)
         continue;
      InteriorPointers found = {.source = type->label,
         .has_source_offset = True,
         .source_offset = (Addr)word - search->scanned.start,
         .offset = (*word & leak_search.address_bits) - block.start};
      note_pointer(search, block.id, type->number, (Finding){found});
   }
}

// The graph tells which blocks are worth scanning again.
static void search_blocks(Search* search, const HeapGraph* graph)
{
   for (BlockId id = 0; id < leak_search.n_ids; id++) {
      if (!leak_search_has(id) || leak_search_kind(id) != LEAK_POSSIBLE || search->is_done[id])
         continue;
      flow_graph_for_each_edge_into (edge, &graph->flow, graph->flow.vertex_of[id]) {
         BlockId source = graph->flow.subject_of[edge.source];
         if (heap_graph_root(graph, edge.source) || leak_search_kind(source) != LEAK_REACHABLE ||
            search->is_done[source])
            continue;
         search->is_done[source] = True;
         block_index_get(source, &search->scanned);
         scan_block(&search->scanned, search_words, search);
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
   InteriorList list = {0};
   if (records->totals.by_kind[LEAK_POSSIBLE].blocks == 0)
      return list;
   Search search = {records, host_map(leak_search.n_ids)};
   search_roots(&search, &graph->roots);
   search_blocks(&search, graph);
   host_unmap(search.is_done, leak_search.n_ids);
   pair_map_free(&search.by_type_and_source);

   vector_sort(&search.findings, compare_findings);
   search.findings.count = MIN_OF(search.findings.count, MAX_FINDINGS);
   vector_for_each (finding, &search.findings) {
      if (finding->root)
         finding->pointers.source = root_label(finding->root);
      vector_push(&list, finding->pointers);
   }
   vector_free(&search.findings);
   return list;
}
