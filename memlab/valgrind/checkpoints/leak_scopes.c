// SPDX-License-Identifier: GPL-2.0-or-later
// Checks that none of the blocks that a stretch of code allocated is lost at its end.
//
// Comparing two searches instead would blame the scope for an older leak that a stale pointer had hidden.

#include "checkpoints/leak_scopes.h"

#include "control/leak_check.h"
#include "heap/accounts.h"
#include "core/writers/scope_report.h"
#include "scanning/block_index.h"

#include "pub_tool_options.h"

static UWord newest_scope;
static WordMap open_scopes;

// For each live block that was made while a scope was open: the newest scope at that time.
static WordMap scope_of_block;

static void on_block(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (open_scopes.count == 0 || start == 0 || !site_is_in_or_ignored(&ledger, site, ledger.heap_of_malloc))
      return;
   if (event == BLOCK_ALLOCATED || event == BLOCK_RESIZED_TO)
      *word_map_slot(&scope_of_block, start) = newest_scope;
   else
      word_map_remove(&scope_of_block, start);
}

void leak_scopes_note_move(const Site* site, Range from, Range to)
{
   word_map_move(&scope_of_block, from.start, to.start);
}

UWord leak_scope_begin(void)
{
   if (newest_scope++ == 0)
      heaps_listen(&ledger, on_block);
   *word_map_slot(&open_scopes, newest_scope) = True;
   return newest_scope;
}

static void tally_lost_blocks(UWord scope, SiteVerdicts* by_site)
{
   for (SizeT i = 0; i < scope_of_block.capacity; i++) {
      const WordMapEntry* entry = &scope_of_block.entries[i];
      Block block;
      if (!entry->key || entry->value < scope || !block_index_find(entry->key, &block) ||
         block.start != entry->key || !block_index_get(block.id, &block))
         continue;
      LeakKind kind = leak_search_kind(&leak_search, block.id);
      if (kind == LEAK_DEFINITE || kind == LEAK_INDIRECT) {
         by_site[block.site->id].by_kind[kind].bytes += block.size;
         by_site[block.site->id].by_kind[kind].blocks++;
      }
   }
}

// The records of a new search, narrowed to the scope's lost blocks.
static LossRecords find_losses(UWord scope)
{
   search_run(options.heuristics);
   SiteVerdicts* of_all_blocks = leak_search.by_site;
   SizeT bytes = leak_search.n_sites * sizeof(SiteVerdicts);
   LossRecords records = {{0}};
   leak_search.by_site = host_map(bytes);
   tally_lost_blocks(scope, leak_search.by_site);
   search_update_records(&records);
   host_unmap(leak_search.by_site, bytes);
   leak_search.by_site = of_all_blocks;
   return records;
}

static ULong report(ThreadId tid, LossRecords* records, const HChar* label)
{
   LeakError leak = {.n_records = records->sorted.count, .delta = DELTA_ANY};
   vector_for_each (record, &records->sorted) {
      leak.record = *record;
      (*record)->is_suppressed = errors_report_leak(tid, &leak, False, False);
   }
   Amount lost = scope_report_lost(records);
   if (lost.blocks > 0 && !VG_(clo_xml))
      scope_report_print_headline(lost, label);
   vector_for_each (record, &records->sorted) {
      leak.record = *record;
      if (!(*record)->is_suppressed)
         errors_report_leak(tid, &leak, True, scope_report_is_error(*record, options.errors_for_leak_kinds));
   }
   return lost.blocks;
}

ULong leak_scope_end(ThreadId tid, UWord scope, const HChar* label)
{
   if (!scope || !word_map_get(&open_scopes, scope)) {
      VG_(umsg)("Warning: MEMLAB_LEAK_SCOPE_END was given %lu, which is not an open scope\n", scope);
      return 0;
   }
   ULong n_lost = 0;
   // A scope that has freed all its blocks needs no search.
   if (leak_check_is_possible() && scope_of_block.count > 0) {
      LossRecords records = find_losses(scope);
      n_lost = report(tid, &records, label);
      loss_records_free(&records);
   }
   word_map_remove(&open_scopes, scope);
   if (open_scopes.count == 0)
      word_map_free(&scope_of_block);
   return n_lost;
}
