// SPDX-License-Identifier: GPL-2.0-or-later
// Merges a search's verdicts into loss records.

#include "core/leaks/loss_records.h"

#include "core/stacks/stacks.h"

// Finds records by their stacks, during one update.
typedef struct {
   LossRecords* records;
   Symbols* symbols;
   UInt n_frames;
   WordMap by_hash; // to the first of a chain
} Merger;

static LossRecord** chain_for(Merger* merger, const Site* site, LeakKind kind)
{
   Addr ips[MAX_STACK_DEPTH];
   UInt count = stack_record_ips(merger->symbols, site, ips, merger->n_frames);
   ULong hash = kind;
   for (UInt i = 0; i < count; i++)
      hash = hash_step(hash, ips[i]);
   return (LossRecord**)word_map_slot(&merger->by_hash, hash_word(hash) | 1);
}

// Equal addresses are different code if one library has been unloaded and another has taken its place.
static Bool have_same_stack(const Merger* merger, const Site* a, const Site* b)
{
   Symbols* symbols = merger->symbols;
   Addr ips[MAX_STACK_DEPTH];
   Addr other_ips[MAX_STACK_DEPTH];
   UInt count = stack_record_ips(symbols, a, ips, merger->n_frames);
   if (count != stack_record_ips(symbols, b, other_ips, merger->n_frames) ||
      memcmp(ips, other_ips, count * sizeof(Addr)) != 0)
      return False;
   for (UInt i = 0; i < count && a->epoch != b->epoch; i++)
      if (symbols->resolve(symbols, a->epoch, ips[i]) != symbols->resolve(symbols, b->epoch, ips[i]))
         return False;
   return True;
}

static UWord site_key(const Site* site, LeakKind kind)
{
   return (UWord)site->id * N_LEAK_KINDS + kind + 1;
}

// Keeps each record's last amount for comparison. A record that was empty last time has been shown as gone,
// and is dropped.
static void carry_over(Merger* merger)
{
   LossRecords* records = merger->records;
   SizeT n_kept = 0;
   vector_for_each (item, &records->sorted) {
      LossRecord* record = *item;
      if (record->now.direct.blocks == 0) {
         host_free(record);
         continue;
      }
      LossRecord** chain = chain_for(merger, record->site, record->kind);
      record->same_hash = *chain;
      record->before = record->now;
      record->now = (Loss){{0}};
      records->sorted.items[n_kept++] = *chain = record;
   }
   records->sorted.count = n_kept;
   word_map_free(&records->by_site);
}

static void add(Merger* merger, Site* site, LeakKind kind, const SiteVerdicts* verdicts)
{
   LossRecord** chain = chain_for(merger, site, kind);
   LossRecord* record = *chain;
   while (record && !(record->kind == kind && have_same_stack(merger, record->site, site)))
      record = record->same_hash;
   if (!record) {
      record = host_alloc(sizeof(LossRecord));
      *record = (LossRecord){.kind = kind, .site = site, .same_hash = *chain};
      *chain = record;
      vector_push(&merger->records->sorted, record);
   }
   record->now.direct.bytes += verdicts->by_kind[kind].bytes;
   record->now.direct.blocks += verdicts->by_kind[kind].blocks;
   record->now.indirect_bytes += kind == LEAK_DEFINITE ? verdicts->led_bytes : 0;
   *word_map_slot(&merger->records->by_site, site_key(site, kind)) = (UWord)record;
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
      LossRecords* other = host_alloc(sizeof(LossRecords));
      *other = (LossRecords){.table = table};
      vector_push(&records->others, other);
   }
   return find_other(records, table);
}

Bool loss_records_cover(const LossRecords* records, const Ledger* ledger, const Heap* heap)
{
   return records && (heap->table || (heap == &ledger->main_heap && !ledger->settings.counts_pages));
}

void loss_records_update(LossRecords* records, const LeakSearch* search, UInt n_frames)
{
   const Ledger* ledger = search->view->ledger;
   Merger merger = {records, search->view->symbols, MIN_OF(n_frames, MAX_STACK_DEPTH)};
   carry_over(&merger);
   for (UInt id = 0; id < search->n_sites; id++) {
      Site* site = ledger->sites.items[id];
      const BlockTable* table = site->heap == ledger->heap_of_malloc ? NULL : site->heap->table;
      for (LeakKind kind = 0; kind < N_LEAK_KINDS && table == records->table; kind++)
         if (search->by_site[id].by_kind[kind].blocks > 0)
            add(&merger, site, kind, &search->by_site[id]);
   }
   word_map_free(&merger.by_hash);

   vector_sort(&records->sorted, compare_records);
   for (SizeT i = 0; i < records->sorted.count; i++)
      records->sorted.items[i]->number = i + 1;
   records->search = search;
   records->search_number = search->number;
}

Bool loss_record_is_selected(const LossRecord* record, DeltaMode delta)
{
   const Loss* now = &record->now;
   const Loss* before = &record->before;
   switch (delta) {
   case DELTA_INCREASED:
      return now->direct.bytes > before->direct.bytes || now->direct.blocks > before->direct.blocks ||
         now->indirect_bytes > before->indirect_bytes;
   case DELTA_CHANGED:
      return memcmp(now, before, sizeof *now) != 0;
   case DELTA_NEW:
      return before->direct.blocks == 0;
   default:
      return now->direct.blocks > 0;
   }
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
      records->totals.by_heuristic[heuristic] = records->search->by_heuristic[heuristic];
}

LossRecord* loss_records_find(const LossRecords* records, const Site* site, LeakKind kind)
{
   const LossRecords* other = find_other(records, site->heap->table);
   return (LossRecord*)word_map_get(other ? &other->by_site : &records->by_site, site_key(site, kind));
}

void loss_records_empty(LossRecords* records)
{
   vector_for_each (record, &records->sorted)
      host_free(*record);
   vector_free(&records->sorted);
   word_map_free(&records->by_site);
   *records = (LossRecords){.table = records->table, .others = records->others};
}

void loss_records_free(LossRecords* records)
{
   vector_for_each (other, &records->others) {
      loss_records_empty(*other);
      host_free(*other);
   }
   vector_free(&records->others);
   loss_records_empty(records);
}
