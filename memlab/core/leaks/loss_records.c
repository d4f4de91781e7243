// SPDX-License-Identifier: GPL-2.0-or-later
// Merges a search's verdicts into loss records.

#include "core/leaks/loss_records.h"

#include "symbols/contexts.h"

static ExeContext* context_of(Site* site)
{
   Bool keeps_stack = options.keep_stacktraces != KEEP_FREE && options.keep_stacktraces != KEEP_NONE;
   return keeps_stack ? site_context(site) : VG_(null_ExeContext)();
}

// Contexts are aligned, which leaves room for the kind.
static UWord key_of(Site* site, LeakKind kind)
{
   ExeContext* context = context_of(site);
   if (options.leak_resolution != RESOLUTION_HIGH && context != VG_(null_ExeContext)())
      context = site_context_prefix(site, options.leak_resolution == RESOLUTION_LOW ? 2 : 4);
   return (UWord)context + kind;
}

static Int compare_records(const void* left, const void* right)
{
   const LossRecord* a = *(const LossRecord* const*)left;
   const LossRecord* b = *(const LossRecord* const*)right;
   if (loss_total_bytes(&a->now) != loss_total_bytes(&b->now))
      return COMPARE(loss_total_bytes(&a->now), loss_total_bytes(&b->now));
   if (a->kind != b->kind)
      return COMPARE(a->kind, b->kind);
   if (a->now.direct.blocks != b->now.direct.blocks)
      return COMPARE(a->now.direct.blocks, b->now.direct.blocks);
   return COMPARE(a->site->id, b->site->id);
}

// A record that was empty last time has been shown as gone, and is dropped.
static void age(LossRecords* records)
{
   SizeT n_kept = 0;
   vector_for_each (item, &records->sorted) {
      LossRecord* record = *item;
      if (record->now.direct.blocks == 0) {
         word_map_remove(&records->by_key, key_of(record->site, record->kind));
         VG_(free)(record);
         continue;
      }
      record->before = record->now;
      record->now = (Loss){{0}};
      records->sorted.items[n_kept++] = record;
   }
   records->sorted.count = n_kept;
}

static void add(LossRecords* records, Site* site, LeakKind kind, const SiteVerdicts* verdicts)
{
   LossRecord** record = (LossRecord**)word_map_slot(&records->by_key, key_of(site, kind));
   if (!*record) {
      *record = VG_(malloc)("memlab.loss_record", sizeof(LossRecord));
      **record = (LossRecord){.kind = kind, .site = site, .where = context_of(site)};
      vector_push(&records->sorted, *record);
   }
   (*record)->now.direct.bytes += verdicts->by_kind[kind].bytes;
   (*record)->now.direct.blocks += verdicts->by_kind[kind].blocks;
   (*record)->now.indirect_bytes += kind == LEAK_DEFINITE ? verdicts->led_bytes : 0;
}

// NULL for a heap of malloc's blocks.
static const BlockTable* table_of(const Heap* heap)
{
   const BlockTable* table = block_table_of(heap);
   return table == block_table_of_malloc() ? NULL : table;
}

static LossRecords* find_other(const LossRecords* records, const BlockTable* table)
{
   vector_for_each (other, &records->others)
      if ((*other)->table == table)
         return *other;
   return NULL;
}

LossRecords* loss_records_of_table(LossRecords* records, const BlockTable* table)
{
   if (!find_other(records, table)) {
      LossRecords* other = VG_(malloc)("memlab.loss_records", sizeof(LossRecords));
      *other = (LossRecords){.table = table};
      vector_push(&records->others, other);
   }
   return find_other(records, table);
}

Bool loss_records_cover(const LossRecords* records, const Heap* heap)
{
   return records && (block_table_of(heap) || (heap == &main_heap && !options.pages_as_heap));
}

void loss_records_update(LossRecords* records)
{
   age(records);
   for (UInt id = 0; id < leak_search.n_sites; id++)
      for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++)
         if (leak_search.by_site[id].by_kind[kind].blocks > 0 &&
            table_of(all_sites.items[id]->heap) == records->table)
            add(records, all_sites.items[id], kind, &leak_search.by_site[id]);
   vector_sort(&records->sorted, compare_records);
   for (SizeT i = 0; i < records->sorted.count; i++)
      records->sorted.items[i]->number = i + 1;
   records->search_number = leak_search.number;
}

void loss_records_add_up(LossRecords* records)
{
   records->totals_before = records->totals;
   records->totals = (LeakTotals){{{0}}};
   vector_for_each (record, &records->sorted) {
      Amount* total = &records->totals.by_kind[(*record)->is_suppressed ? LEAK_SUPPRESSED : (*record)->kind];
      total->bytes += (*record)->now.direct.bytes;
      total->blocks += (*record)->now.direct.blocks;
   }
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS && !records->table; heuristic++)
      records->totals.by_heuristic[heuristic] = leak_search.by_heuristic[heuristic];
}

LossRecord* loss_records_find(const LossRecords* records, Site* site, LeakKind kind)
{
   const BlockTable* table = table_of(site->heap);
   const LossRecords* owner = table == records->table ? records : find_other(records, table);
   return owner ? (LossRecord*)word_map_get(&owner->by_key, key_of(site, kind)) : NULL;
}

void loss_records_empty(LossRecords* records)
{
   vector_for_each (record, &records->sorted)
      VG_(free)(*record);
   vector_free(&records->sorted);
   word_map_free(&records->by_key);
   *records = (LossRecords){.table = records->table, .others = records->others};
}

void loss_records_free(LossRecords* records)
{
   vector_for_each (other, &records->others) {
      loss_records_empty(*other);
      VG_(free)(*other);
   }
   vector_free(&records->others);
   loss_records_empty(records);
}
