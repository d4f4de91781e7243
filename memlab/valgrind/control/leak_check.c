// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a leak search and reports it.

#include "control/leak_check.h"

#include "capture/threads.h"
#include "errors/leak_log.h"
#include "interception/interception.h"
#include "common/files/out_name.h"
#include "output/reports.h"
#include "scanning/block_index.h"
#include "search/search.h"

#include "pub_tool_options.h"

LossRecords reported_records;
DeltaMode reported_delta;
void (*leak_check_add_places)(const LossRecords* records, const LossRecord* record, LossPlaces* places);

LeakCheckRequest leak_check_default_request(void)
{
   return (LeakCheckRequest){.shows_records = options.leak_check >= LEAK_CHECK_YES,
      .shown_kinds = options.show_leak_kinds,
      .error_kinds = options.errors_for_leak_kinds,
      .heuristics = options.heuristics,
      .delta = DELTA_ANY,
      .max_records = ~0U};
}

static Bool other_heaps_have_blocks(void)
{
   vector_for_each (table, &ledger.tables)
      if (*table != block_table_of_malloc(&ledger) && (*table)->count > 0)
         return True;
   return False;
}

Bool leak_check_is_possible(void)
{
   if (options.pages_as_heap && !block_table_of_malloc(&ledger)) {
      if (VG_(clo_verbosity) > 0)
         VG_(umsg)("No leak search: with --pages-as-heap=yes the program's own allocator runs.\n\n");
      return False;
   }
   if (!interception_saw_the_heap() && !other_heaps_have_blocks()) {
      VG_(umsg)("No allocator was found in this program, so its heap and its leaks are unknown.\n");
      VG_(umsg)("memlab finds malloc by its symbol. A static program must not be stripped, and a program\n");
      VG_(umsg)(
         "with an allocator of another name must describe its blocks with VALGRIND_MALLOCLIKE_BLOCK.\n\n");
      return False;
   }
   return True;
}

static Bool is_selected(const LossRecord* record, const LeakCheckRequest* request)
{
   return request->shows_records && loss_record_is_selected(record, request->delta);
}

static Bool is_shown(const LossRecord* record, const LeakCheckRequest* request)
{
   return is_selected(record, request) && SET_HAS(request->shown_kinds, record->kind);
}

static void submit(
   ThreadId tid, const LossRecords* records, LossRecord* record, DeltaMode delta, Bool prints, Bool counts)
{
   record->is_suppressed =
      errors_report_leak(tid, &(LeakError){record, records->sorted.count, delta, records}, prints, counts);
}

// The number of the first record to show, so that no more than the limit are.
static UInt first_within_limit(ThreadId tid, const LossRecords* records, const LeakCheckRequest* request)
{
   UInt n_shown = 0;
   for (SizeT i = records->sorted.count; request->max_records < records->sorted.count && i-- > 0;) {
      LossRecord* record = records->sorted.items[i];
      submit(tid, records, record, request->delta, False, False);
      if (is_shown(record, request) && !record->is_suppressed && ++n_shown == request->max_records)
         return record->number;
   }
   return 0;
}

static HChar* write_xtree(const LeakCheckRequest* request)
{
   VECTOR(LossRecord*) shown = {0};
   vector_for_each (record, &reported_records.sorted)
      if (is_shown(*record, request) && !(*record)->is_suppressed)
         vector_push(&shown, *record);
   OutFile* file = out_open(request->xtree_file);
   LossPlaces places = {0};
   for (SizeT i = 0; leak_check_add_places && i < shown.count; i++)
      leak_check_add_places(&reported_records, shown.items[i], &places);
   if (file)
      xtree_write_losses(
         &file->out, current_recording(), shown.items, shown.count, leak_check_add_places ? &places : NULL);
   vector_free(&places);
   vector_free(&shown);
   HChar* path = file ? out_close(file) : NULL;
   if (path && (VG_(clo_verbosity) > 0 || request->is_from_monitor))
      VG_(umsg)("xtree leak report: %s\n", path);
   return path;
}

static void report_records(ThreadId tid, LossRecords* records, const LeakCheckRequest* request)
{
   // Viewers add up all bytes in an xtree file, so only malloc's records go there. Those of other heaps go to
   // the log.
   Bool goes_to_log = !request->xtree_file || records->table;
   search_update_records(records);
   UInt first_shown = first_within_limit(tid, records, request);
   vector_for_each (item, &records->sorted) {
      LossRecord* record = *item;
      Bool prints = is_shown(record, request) && record->number >= first_shown && goes_to_log;
      Bool counts = is_selected(record, request) && SET_HAS(request->error_kinds, record->kind);
      submit(tid, records, record, request->delta, prints, counts);
   }
   loss_records_add_up(records);
}

static void print_summary(const LossRecords* records, const LeakCheckRequest* request)
{
   leak_log_summary(records,
      &(SummaryStyle){request->delta, request->shows_records, SET_HAS(request->shown_kinds, LEAK_REACHABLE),
         request->is_from_monitor});
}

static HChar* report_malloc(ThreadId tid, const LeakCheckRequest* request)
{
   if (block_index.overlap.site)
      errors_report_overlap(tid, &block_index.overlap);
   // Scripts read "no leaks are possible" as the verdict on the whole run, so it must hold for the other
   // heaps too.
   Bool all_freed = leak_search.n_blocks == 0 && !other_heaps_have_blocks();
   leak_log_whether_all_freed(all_freed);
   if (all_freed) {
      loss_records_empty(&reported_records);
      return NULL;
   }
   report_records(tid, &reported_records, request);
   HChar* path = request->xtree_file ? write_xtree(request) : NULL;
   print_summary(&reported_records, request);
   return path;
}

HChar* leak_check_run(ThreadId tid, const LeakCheckRequest* request)
{
   search_run(request->heuristics);
   reported_delta = request->delta;
   HChar* path = report_malloc(tid, request);
   vector_for_each (table, &ledger.tables) {
      if (*table == block_table_of_malloc(&ledger))
         continue;
      LossRecords* records = loss_records_of_table(&reported_records, *table);
      leak_search_add_table(&leak_search, *table);
      leak_log_table_usage(*table, threads_count_alive() == 0);
      report_records(tid, records, request);
      if (records->sorted.count > 0)
         print_summary(records, request);
   }
   return path;
}

static void judge_silently(ThreadId tid, LossRecords* records)
{
   search_update_records(records);
   vector_for_each (record, &records->sorted)
      submit(tid, records, *record, DELTA_ANY, False, False);
   loss_records_add_up(records);
}

LossRecords leak_check_silently(ThreadId tid)
{
   LossRecords records = {{0}};
   search_run(options.heuristics);
   judge_silently(tid, &records);
   vector_for_each (table, &ledger.tables) {
      if (*table != block_table_of_malloc(&ledger)) {
         leak_search_add_table(&leak_search, *table);
         judge_silently(tid, loss_records_of_table(&records, *table));
      }
   }
   return records;
}
