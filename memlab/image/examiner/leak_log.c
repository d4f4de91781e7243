// SPDX-License-Identifier: GPL-2.0-or-later
// The log of an examination, in the words of the Valgrind tool.

#include "core/holders/log.h"
#include "core/stacks/stacks.h"
#include "core/support/quantity.h"
#include "core/writers/leak_report.h"
#include "core/writers/scope_report.h"
#include "image/examiner/examination.h"
#include "image/examiner/suppressing.h"
#include "image/runtime/command_line.h"

static void log_record(Symbols* symbols, const LossRecord* record, UInt n_records)
{
   host_log("%s\n", leak_report_headline(&(LeakError){record, n_records, DELTA_ANY}, False).text);
   Addr ips[MAX_STACK_DEPTH];
   FrameIds frames = {0};
   stack_append(symbols, &frames, record->site->epoch, ips,
      stack_record_ips(symbols, record->site, ips, COUNT_OF(ips)));
   vector_for_each (id, &frames)
      host_log("   %s %s\n", id == frames.items ? "at" : "by", symbols->describe(symbols, *id));
   vector_free(&frames);
   if (stack_record_is_cut(symbols, record->site))
      host_log("   (outer callers cut at --num-callers=%u)\n", symbols->style.num_callers);
   host_log("\n");
   if (native_options.gen_suppressions)
      suppressing_log_entry(symbols, record);
}

// Under --xtree-leak=yes, malloc's records go to that file instead.
static void log_records(Symbols* symbols, const LossRecords* records)
{
   if (options.leak_check < LEAK_CHECK_YES || (options.xtree_leak && !records->table))
      return;
   vector_for_each (record, &records->sorted)
      if (!(*record)->is_suppressed && SET_HAS(options.show_leak_kinds, (*record)->kind))
         log_record(symbols, *record, records->sorted.count);
}

static Bool shows_records(void)
{
   return options.leak_check >= LEAK_CHECK_YES || options.xtree_leak;
}

static void count_errors(const LossRecords* records, ErrorCounts* counts)
{
   vector_for_each (record, &records->sorted)
      if (shows_records() && SET_HAS(options.errors_for_leak_kinds, (*record)->kind))
         ++*((*record)->is_suppressed ? &counts->n_suppressed : &counts->n_errors);
}

static void log_summary(const LossRecords* records)
{
   if (options_allow_remarks())
      leak_report_print_summary(records,
         &(SummaryStyle){DELTA_ANY, shows_records(),
            options.xtree_leak || SET_HAS(options.show_leak_kinds, LEAK_REACHABLE)});
}

static void log_usage(const Subject* subject)
{
   const Ledger* ledger = subject->ledger;
   HeapUsage usage = {{0}};
   vector_for_each (item, &ledger->sites) {
      const Site* site = *item;
      if (site->is_unrecorded || !site_is_in_or_ignored(ledger, site, &ledger->main_heap))
         continue;
      usage.allocated.bytes += site->allocated.bytes;
      usage.allocated.blocks += site->allocated.blocks;
      usage.in_use.bytes += site->live.bytes;
      usage.in_use.blocks += site->live.blocks;
   }
   usage.n_frees = usage.allocated.blocks - MIN_OF(usage.allocated.blocks, usage.in_use.blocks);
   if (subject->sample_bytes)
      host_log("The heap summary is an estimate, from a sample for every %s allocated.\n",
         quantity_size_text(subject->sample_bytes).text);
   leak_report_print_usage(&usage);
}

// What the verdicts rest on, where that is less than a record of every block in whole memory.
static void log_caveats(const Examination* examination)
{
   const HeapWalk* walk = &examination->blocks.walk;
   if (examination->view.missing_bytes)
      host_log("Warning: %s bytes of memory could not be read. They may point to any block, so no block is\n"
               "called definitely or indirectly lost.\n\n",
         GROUPED(examination->view.missing_bytes));
   else if (examination->view.gap)
      host_log(
         "Warning: %s. So no block is called definitely or indirectly lost.\n\n", examination->view.gap);
   if (!examination->blocks.is_walked)
      return;
   for (UnreadCause cause = 0; cause < N_UNREAD_CAUSES; cause++)
      if (walk->unread_bytes[cause])
         host_log("Warning: %s bytes of the heap could not be read, because %s.\n\n",
            GROUPED(walk->unread_bytes[cause]), unread_cause_text(cause));
   if (options_allow_remarks() && examination->subject->sample_bytes)
      host_log("The verdicts cover every block, at the size that the allocator gave it. The leak summary is\n"
               "exact, and how it splits among stacks is an estimate.\n\n");
}

static Bool any_block_is_live(const Examination* examination)
{
   vector_for_each (table, &examination->subject->ledger->tables)
      if ((*table)->count > 0)
         return True;
   return examination->search.n_blocks > 0;
}

static void log_why_no_verdicts(const Examination* examination)
{
   if (examination->subject->unseen)
      host_log("The heap and its leaks are unknown: %s.\n\n", examination->subject->unseen);
   else if (options.leak_check == LEAK_CHECK_NO && native_options.verbosity == 1)
      host_log("For a detailed leak analysis, rerun with: --leak-check=full\n\n");
   else if (examination->has_looked && !examination->has_view)
      host_log("No leak search: %s.\n\n", examination->blocks.walk.refusal);
}

ErrorCounts examination_log_leaks(Examination* examination, Bool prints_records)
{
   ErrorCounts counts = {0};
   if (options_allow_remarks() && examination->subject->recorder != RECORDER_INSPECT &&
      !examination->subject->unseen)
      log_usage(examination->subject);
   if (!examination->has_verdicts) {
      log_why_no_verdicts(examination);
      return counts;
   }
   log_caveats(examination);
   if (!any_block_is_live(examination)) {
      if (options_allow_remarks())
         leak_report_print_all_freed();
      return counts;
   }
   for (SizeT i = 0; i <= examination->records.others.count; i++) {
      const LossRecords* records = i == 0 ? &examination->records : examination->records.others.items[i - 1];
      if (records->table && options_allow_remarks())
         leak_report_print_table_usage(records->table, True);
      if (prints_records)
         log_records(examination->symbols, records);
      count_errors(records, &counts);
      if (!records->table || records->sorted.count > 0)
         log_summary(records);
   }
   if (native_options.verbosity > 1)
      suppressing_log_used(&examination->search);
   return counts;
}

void examination_log_records(Examination* examination)
{
   log_records(examination->symbols, &examination->records);
   vector_for_each (records, &examination->records.others)
      log_records(examination->symbols, *records);
}

void examination_log_holders(const Examination* examination)
{
   Bool is_asked_for = False;
   vector_for_each (given, &options.given)
      is_asked_for |= text_starts_with(*given, "--holders=");
   if (examination->has_holders && options_allow_remarks())
      holders_print(&examination->holders,
         &(HolderStyle){options.holders, is_asked_for, is_asked_for, options.show_leak_kinds});
}

void examiner_log_errors(ErrorCounts counts)
{
   if (options_allow_remarks())
      host_log("ERROR SUMMARY: %u errors from %u contexts (suppressed: %u from %u)\n", counts.n_errors,
         counts.n_errors, counts.n_suppressed, counts.n_suppressed);
}

static void narrow_to_scope(LeakSearch* search, Bool (*is_in_scope)(Addr start))
{
   memset(search->by_site, 0, search->n_sites * sizeof(SiteVerdicts));
   for (BlockId id = 0; id < search->n_ids; id++) {
      Block block;
      LeakKind kind = leak_search_kind(search, id);
      if ((kind == LEAK_DEFINITE || kind == LEAK_INDIRECT) && view_get(search->view, id, &block) &&
         is_in_scope(block.start)) {
         search->by_site[block.site->id].by_kind[kind].bytes += block.size;
         search->by_site[block.site->id].by_kind[kind].blocks++;
      }
   }
}

ULong examination_check_scope(
   Examination* examination, Bool (*is_in_scope)(Addr start), const HChar* label, ErrorCounts* counts)
{
   if (!examination_mark(examination) || !examination_list_blocks(examination)) {
      log_why_no_verdicts(examination);
      return 0;
   }
   LossRecords* records = &examination->records;
   narrow_to_scope(&examination->search, is_in_scope);
   examination_judge(examination, records);
   Amount lost = scope_report_lost(records);
   if (lost.blocks > 0)
      scope_report_print_headline(lost, label);
   vector_for_each (item, &records->sorted) {
      const LossRecord* record = *item;
      if (record->is_suppressed)
         continue;
      log_record(examination->symbols, record, records->sorted.count);
      counts->n_errors += scope_report_is_error(record, options.errors_for_leak_kinds);
   }
   return lost.blocks;
}
