// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a leak search and reports it.

#include "control/leak_check.h"

#include "capture/interception.h"
#include "output/leak_report.h"
#include "output/xtree.h"

#include "pub_tool_options.h"

LossRecords reported_records;
DeltaMode reported_delta;

LeakCheckRequest leak_check_default_request(void)
{
   return (LeakCheckRequest){.shows_records = options.leak_check >= LEAK_CHECK_YES,
      .shown_kinds = options.show_leak_kinds,
      .error_kinds = options.errors_for_leak_kinds,
      .heuristics = options.heuristics,
      .delta = DELTA_ANY,
      .max_records = ~0U};
}

Bool leak_check_is_possible(void)
{
   if (options.pages_as_heap) {
      if (VG_(clo_verbosity) > 0)
         VG_(umsg)("No leak search: with --pages-as-heap=yes the program's own allocator runs.\n\n");
      return False;
   }
   if (!interception_saw_the_heap()) {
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
   const Loss* now = &record->now;
   const Loss* before = &record->before;
   if (!request->shows_records)
      return False;
   switch (request->delta) {
   case DELTA_INCREASED:
      return now->direct.bytes > before->direct.bytes || now->direct.blocks > before->direct.blocks ||
         now->indirect_bytes > before->indirect_bytes;
   case DELTA_CHANGED:
      return VG_(memcmp)(now, before, sizeof *now) != 0;
   case DELTA_NEW:
      return before->direct.blocks == 0;
   default:
      return now->direct.blocks > 0;
   }
}

static Bool is_shown(const LossRecord* record, const LeakCheckRequest* request)
{
   return is_selected(record, request) && SET_HAS(request->shown_kinds, record->kind);
}

static void submit(
   ThreadId tid, const LossRecords* records, LossRecord* record, DeltaMode delta, Bool prints, Bool counts)
{
   record->is_suppressed =
      errors_report_leak(tid, &(LeakError){record, records->sorted.count, delta}, prints, counts);
}

// The number of the first record to show, so that no more than the limit are.
static UInt first_within_limit(ThreadId tid, const LeakCheckRequest* request)
{
   UInt n_shown = 0;
   for (SizeT i = reported_records.sorted.count;
        request->max_records < reported_records.sorted.count && i-- > 0;) {
      LossRecord* record = reported_records.sorted.items[i];
      submit(tid, &reported_records, record, request->delta, False, False);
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
   if (file)
      xtree_write_leaks(file, shown.items, shown.count);
   vector_free(&shown);
   HChar* path = file ? out_close(file) : NULL;
   if (path && (VG_(clo_verbosity) > 0 || request->is_from_monitor))
      VG_(umsg)("xtree leak report: %s\n", path);
   return path;
}

HChar* leak_check_run(ThreadId tid, const LeakCheckRequest* request)
{
   leak_search_run(request->heuristics);
   reported_delta = request->delta;
   if (block_index.overlap.site)
      errors_report_overlap(tid, &block_index.overlap);
   leak_report_print_whether_all_freed(leak_search.n_blocks == 0);
   if (leak_search.n_blocks == 0) {
      loss_records_free(&reported_records);
      return NULL;
   }

   loss_records_update(&reported_records);
   UInt first_shown = first_within_limit(tid, request);
   vector_for_each (item, &reported_records.sorted) {
      LossRecord* record = *item;
      Bool prints = is_shown(record, request) && record->number >= first_shown && !request->xtree_file;
      Bool counts = is_selected(record, request) && SET_HAS(request->error_kinds, record->kind);
      submit(tid, &reported_records, record, request->delta, prints, counts);
   }
   loss_records_add_up(&reported_records);
   HChar* path = request->xtree_file ? write_xtree(request) : NULL;
   leak_report_print_summary(&reported_records,
      &(SummaryStyle){request->delta, request->shows_records, SET_HAS(request->shown_kinds, LEAK_REACHABLE),
         request->is_from_monitor});
   return path;
}

LossRecords leak_check_silently(ThreadId tid)
{
   LossRecords records = {{0}};
   leak_search_run(options.heuristics);
   loss_records_update(&records);
   vector_for_each (record, &records.sorted)
      submit(tid, &records, *record, DELTA_ANY, False, False);
   loss_records_add_up(&records);
   return records;
}
