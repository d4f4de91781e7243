// SPDX-License-Identifier: GPL-2.0-or-later
// Puts loss records and summaries into Valgrind's log or its XML.

#include "errors/leak_log.h"

#include "core/leaks/heuristics.h"
#include "search/search.h"
#include "setup/options.h"
#include "symbols/contexts.h"

#include "pub_tool_options.h"

// The installed memcheck is the model. From 3.21 it marks new records; from 3.26 its XML has the summaries.
enum { MARKS_NEW_RECORDS = VALGRIND_RELEASE >= 321, XML_HAS_SUMMARIES = VALGRIND_RELEASE >= 326 };

static const struct {
   const HChar* of_record;
   const HChar* of_total;
} xml_names[] = {
   [LEAK_REACHABLE] = {"Leak_StillReachable", "still_reachable"},
   [LEAK_POSSIBLE] = {"Leak_PossiblyLost", "possibly_lost"},
   [LEAK_INDIRECT] = {"Leak_IndirectlyLost", "indirectly_lost"},
   [LEAK_DEFINITE] = {"Leak_DefinitelyLost", "definitely_lost"},
   [LEAK_SUPPRESSED] = {NULL, "suppressed"},
};

void (*leak_log_explain)(const LossRecords* records, const LossRecord* record);
void (*leak_log_describe_use)(const LossRecords* records, const LossRecord* record, Bool as_xml);

void leak_log_record(const LeakError* leak, Bool as_xml)
{
   const LossRecord* record = leak->record;
   Headline headline = leak_report_headline(leak, MARKS_NEW_RECORDS);
   if (as_xml) {
      VG_(printf_xml)("  <kind>%s</kind>\n  <xwhat>\n    <text>%s</text>\n",
         xml_names[record->kind].of_record, headline.text);
      VG_(printf_xml)("    <leakedbytes>%llu</leakedbytes>\n", loss_total_bytes(&record->now));
      VG_(printf_xml)("    <leakedblocks>%llu</leakedblocks>\n  </xwhat>\n", record->now.direct.blocks);
   } else {
      VG_(umsg)("%s\n", headline.text);
   }
   if (search_keeps_stacks() && site_context(record->site) != VG_(null_ExeContext)())
      site_context_print(record->site);
   else
      VG_(pp_ExeContext)(VG_(null_ExeContext)());
   if (leak_log_explain)
      leak_log_explain(leak->records, record);
   if (leak_log_describe_use)
      leak_log_describe_use(leak->records, record, as_xml);
}

void leak_log_offer_losses(const LossRecords* records)
{
   // Only the blocks of memlab's own allocator can be followed.
   if (records && records->totals.by_kind[LEAK_DEFINITE].blocks > 0 && !leak_log_explain &&
      !block_table_of_malloc(&ledger) && options_allow_remarks())
      VG_(umsg)("To see where the last pointer to each leak was lost, rerun with: --track=losses\n");
}

static Bool prints_xml(void)
{
   return VG_(clo_xml) && XML_HAS_SUMMARIES && VG_(clo_verbosity) > 0;
}

static void print_xml_amount(const HChar* tag, const Amount* now, const Amount* before, DeltaMode delta)
{
   VG_(printf_xml)("  <%s>\n    <bytes>%s</bytes>\n    <blocks>%s</blocks>\n", tag,
      leak_figure(now->bytes, before->bytes, delta).text,
      leak_figure(now->blocks, before->blocks, delta).text);
}

void leak_log_table_usage(const BlockTable* table, Bool is_at_exit)
{
   if (options_allow_remarks())
      leak_report_print_table_usage(table, is_at_exit);
}

void leak_log_usage(const HeapUsage* usage)
{
   if (options_allow_remarks()) {
      leak_report_print_usage(usage);
   } else if (prints_xml()) {
      VG_(printf_xml)("<heap_summary>\n");
      print_xml_amount("memory_in_use_at_exit", &usage->in_use, &usage->in_use, DELTA_ANY);
      VG_(printf_xml)("  </memory_in_use_at_exit>\n  <total_heap_usage>\n");
      VG_(printf_xml)(
         "    <allocs>%'llu</allocs>\n    <frees>%'llu</frees>\n", usage->allocated.blocks, usage->n_frees);
      VG_(printf_xml)("    <bytes_allocated>%'llu</bytes_allocated>\n", usage->allocated.bytes);
      VG_(printf_xml)("  </total_heap_usage>\n</heap_summary>\n\n");
   }
}

void leak_log_whether_all_freed(Bool all_freed)
{
   if (prints_xml())
      VG_(printf_xml)("<all_heap_blocks_freed>%s</all_heap_blocks_freed>\n\n", all_freed ? "true" : "false");
   else if (options_allow_remarks() && all_freed)
      leak_report_print_all_freed();
}

static void print_xml_heuristics(const LossRecords* records, DeltaMode delta)
{
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++) {
      const Amount* now = &records->totals.by_heuristic[heuristic];
      const Amount* before = &records->totals_before.by_heuristic[heuristic];
      if (now->blocks == 0 && before->blocks == 0)
         continue;
      VG_(printf_xml)("    <reachable_heuristic>\n      <kind>%s</kind>\n", heuristic_name(heuristic));
      VG_(printf_xml)("      <bytes>%s</bytes>\n      <blocks>%s</blocks>\n    </reachable_heuristic>\n",
         leak_figure(now->bytes, before->bytes, delta).text,
         leak_figure(now->blocks, before->blocks, delta).text);
   }
}

static void print_xml_summary(const LossRecords* records, DeltaMode delta)
{
   static const UInt summary_order[] = {
      LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_SUPPRESSED};
   VG_(printf_xml)("<leak_summary>\n");
   for (UInt i = 0; i < COUNT_OF(summary_order); i++) {
      UInt kind = summary_order[i];
      print_xml_amount(xml_names[kind].of_total, &records->totals.by_kind[kind],
         &records->totals_before.by_kind[kind], delta);
      if (kind == LEAK_REACHABLE)
         print_xml_heuristics(records, delta);
      VG_(printf_xml)("  </%s>\n", xml_names[kind].of_total);
   }
   VG_(printf_xml)("</leak_summary>\n\n");
}

void leak_log_summary(const LossRecords* records, const SummaryStyle* style)
{
   if (prints_xml() && !records->table)
      print_xml_summary(records, style->delta);
   if (options_allow_remarks())
      leak_report_print_summary(records, style);
}
