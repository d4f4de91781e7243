// SPDX-License-Identifier: GPL-2.0-or-later
// Prints loss records and summaries in memcheck's wording, which people's scripts and CI parsers match.

#include "core/writers/leak_report.h"

#include "core/leaks/heuristics.h"
#include "symbols/contexts.h"

#include "pub_tool_options.h"

// The installed memcheck is the model. From 3.21 it marks new records; from 3.26 its XML has the summaries.
enum { MARKS_NEW_RECORDS = VALGRIND_RELEASE >= 321, XML_HAS_SUMMARIES = VALGRIND_RELEASE >= 326 };

static const struct {
   const HChar* words;
   const HChar* xml_kind;
   const HChar* xml_total;
} kinds[] = {
   [LEAK_REACHABLE] = {"still reachable", "Leak_StillReachable", "still_reachable"},
   [LEAK_POSSIBLE] = {"possibly lost", "Leak_PossiblyLost", "possibly_lost"},
   [LEAK_INDIRECT] = {"indirectly lost", "Leak_IndirectlyLost", "indirectly_lost"},
   [LEAK_DEFINITE] = {"definitely lost", "Leak_DefinitelyLost", "definitely_lost"},
   [LEAK_SUPPRESSED] = {"suppressed", NULL, "suppressed"},
};

static const UInt summary_order[] = {
   LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_SUPPRESSED};

typedef struct {
   HChar text[64];
} Figure;

// Such as "1,024", or "1,024 (+24)" when changes are shown.
static Figure figure(ULong now, ULong before, DeltaMode delta)
{
   Figure result;
   if (delta == DELTA_ANY)
      VG_(snprintf)(result.text, sizeof result.text, "%'llu", now);
   else
      VG_(snprintf)(result.text, sizeof result.text, "%'llu (%c%'llu)", now, now >= before ? '+' : '-',
         now >= before ? now - before : before - now);
   return result;
}

// No search can tell whether a handle is still known to the program.
static const HChar* words_for(UInt kind, const BlockTable* table)
{
   return kind == LEAK_DEFINITE && table && table->kind == TABLE_OF_HANDLES ? "never released"
                                                                            : kinds[kind].words;
}

// Memcheck says "1 blocks", but it has no lines about handles.
static const HChar* blocks_noun(ULong count, const BlockTable* table)
{
   return count == 1 && table && table->kind == TABLE_OF_HANDLES ? "block" : "blocks";
}

static void format_headline(const LeakError* leak, HChar* text, Int capacity)
{
   const Loss* now = &leak->record->now;
   const Loss* before = &leak->record->before;
   const BlockTable* table = block_table_of(leak->record->site->heap);
   HChar split[2 * sizeof(Figure) + 32] = "";
   if (now->indirect_bytes > 0)
      VG_(snprintf)(split, sizeof split, " (%s direct, %s indirect)",
         figure(now->direct.bytes, before->direct.bytes, leak->delta).text,
         figure(now->indirect_bytes, before->indirect_bytes, leak->delta).text);
   ULong total_before = now->indirect_bytes > 0 ? loss_total_bytes(before) : before->direct.bytes;
   Bool is_new = MARKS_NEW_RECORDS && leak->delta != DELTA_ANY && before->direct.blocks == 0;
   VG_(snprintf)(text, capacity, "%s%s bytes in %s %s are %s in %sloss record %'u of %'u",
      figure(loss_total_bytes(now), total_before, leak->delta).text, split,
      figure(now->direct.blocks, before->direct.blocks, leak->delta).text,
      blocks_noun(now->direct.blocks, table), words_for(leak->record->kind, table), is_new ? "new " : "",
      leak->record->number, leak->n_records);
}

void leak_report_print_record(const LeakError* leak, Bool as_xml)
{
   const LossRecord* record = leak->record;
   HChar headline[512];
   format_headline(leak, headline, sizeof headline);
   if (as_xml) {
      VG_(printf_xml)(
         "  <kind>%s</kind>\n  <xwhat>\n    <text>%s</text>\n", kinds[record->kind].xml_kind, headline);
      VG_(printf_xml)("    <leakedbytes>%llu</leakedbytes>\n", loss_total_bytes(&record->now));
      VG_(printf_xml)("    <leakedblocks>%llu</leakedblocks>\n  </xwhat>\n", record->now.direct.blocks);
   } else {
      VG_(umsg)("%s\n", headline);
   }
   if (record->where == VG_(null_ExeContext)())
      VG_(pp_ExeContext)(record->where);
   else
      site_context_print(record->site);
}

static Bool prints_text(void)
{
   return !VG_(clo_xml) && VG_(clo_verbosity) > 0;
}

static Bool prints_xml(void)
{
   return VG_(clo_xml) && XML_HAS_SUMMARIES && VG_(clo_verbosity) > 0;
}

static void print_xml_amount(const HChar* tag, const Amount* now, const Amount* before, DeltaMode delta)
{
   VG_(printf_xml)("  <%s>\n    <bytes>%s</bytes>\n    <blocks>%s</blocks>\n", tag,
      figure(now->bytes, before->bytes, delta).text, figure(now->blocks, before->blocks, delta).text);
}

static void print_usage_lines(const HeapUsage* usage, const HChar* label)
{
   VG_(umsg)("%18s: %'llu bytes in %'llu blocks\n", label, usage->in_use.bytes, usage->in_use.blocks);
   VG_(umsg)("  total heap usage: %'llu allocs, %'llu frees, %'llu bytes allocated\n\n",
      usage->allocated.blocks, usage->n_frees, usage->allocated.bytes);
}

void leak_report_print_table_usage(const BlockTable* table, Bool is_at_exit)
{
   if (!prints_text())
      return;
   HeapUsage usage = {table->heap->now.live};
   vector_for_each (site, &table->heap->sites) {
      usage.allocated.bytes += (*site)->allocated.bytes;
      usage.allocated.blocks += (*site)->allocated.blocks;
   }
   // Unmapping the middle of a mapping makes two blocks of one.
   usage.n_frees = usage.allocated.blocks - MIN_OF(usage.allocated.blocks, usage.in_use.blocks);
   VG_(umsg)("HEAP SUMMARY (%s):\n", table->heap->name);
   print_usage_lines(&usage, is_at_exit ? "in use at exit" : "in use");
}

void leak_report_print_usage(const HeapUsage* usage)
{
   if (prints_text()) {
      VG_(umsg)("HEAP SUMMARY:\n");
      print_usage_lines(usage, "in use at exit");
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

void leak_report_print_whether_all_freed(Bool all_freed)
{
   if (prints_xml())
      VG_(printf_xml)("<all_heap_blocks_freed>%s</all_heap_blocks_freed>\n\n", all_freed ? "true" : "false");
   else if (prints_text() && all_freed)
      VG_(umsg)("All heap blocks were freed -- no leaks are possible\n\n");
}

static void print_amount(
   const HChar* label, const Amount* now, const Amount* before, DeltaMode delta, const BlockTable* table)
{
   // Valgrind cuts a string to its width.
   VG_(umsg)("%*s: %s bytes in %s %s\n",
      MAX_OF(18, (Int)VG_(strlen)(label)), label, figure(now->bytes, before->bytes, delta).text,
         figure(now->blocks, before->blocks, delta).text, blocks_noun(now->blocks, table));
}

static void print_heuristics(const LossRecords* records, DeltaMode delta)
{
   Bool has_title = False;
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++) {
      const Amount* now = &records->totals.by_heuristic[heuristic];
      const Amount* before = &records->totals_before.by_heuristic[heuristic];
      if (now->blocks == 0 && before->blocks == 0)
         continue;
      if (VG_(clo_xml)) {
         VG_(printf_xml)("    <reachable_heuristic>\n      <kind>%s</kind>\n", heuristic_name(heuristic));
         VG_(printf_xml)("      <bytes>%s</bytes>\n      <blocks>%s</blocks>\n    </reachable_heuristic>\n",
            figure(now->bytes, before->bytes, delta).text, figure(now->blocks, before->blocks, delta).text);
         continue;
      }
      if (!has_title)
         VG_(umsg)("%22sof which reachable via heuristic:\n", "");
      has_title = True;
      HChar label[64];
      VG_(snprintf)(label, sizeof label, "%24s%-19s", "", heuristic_name(heuristic));
      print_amount(label, now, before, delta, NULL);
   }
}

static void print_advice(const LeakTotals* totals, const SummaryStyle* style)
{
   ULong n_blocks = 0;
   for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++)
      n_blocks += totals->by_kind[kind].blocks;
   if (!style->showed_records && n_blocks > 0) {
      VG_(umsg)(style->is_from_monitor ? "To see details of leaked memory, give 'full' arg to leak_check\n"
                                       : "Rerun with --leak-check=full to see details of leaked memory\n");
   } else if (style->showed_records && !style->showed_reachable &&
      totals->by_kind[LEAK_REACHABLE].blocks > 0) {
      VG_(umsg)("Reachable blocks (those to which a pointer was found) are not shown.\n");
      VG_(umsg)(style->is_from_monitor
            ? "To see them, add 'reachable any' args to leak_check\n"
            : "To see them, rerun with: --leak-check=full --show-leak-kinds=all\n");
   }
}

static void print_xml_summary(const LossRecords* records, DeltaMode delta)
{
   VG_(printf_xml)("<leak_summary>\n");
   for (UInt i = 0; i < COUNT_OF(summary_order); i++) {
      UInt kind = summary_order[i];
      print_xml_amount(
         kinds[kind].xml_total, &records->totals.by_kind[kind], &records->totals_before.by_kind[kind], delta);
      if (kind == LEAK_REACHABLE)
         print_heuristics(records, delta);
      VG_(printf_xml)("  </%s>\n", kinds[kind].xml_total);
   }
   VG_(printf_xml)("</leak_summary>\n\n");
}

void leak_report_print_summary(const LossRecords* records, const SummaryStyle* style)
{
   const BlockTable* table = records->table;
   if (prints_xml() && !table)
      print_xml_summary(records, style->delta);
   if (!prints_text())
      return;
   if (table)
      VG_(umsg)("LEAK SUMMARY (%s):\n", table->heap->name);
   else
      VG_(umsg)("LEAK SUMMARY:\n");
   for (UInt i = 0; i < COUNT_OF(summary_order); i++) {
      UInt kind = summary_order[i];
      if (table && table->kind == TABLE_OF_HANDLES && kind != LEAK_DEFINITE && kind != LEAK_SUPPRESSED)
         continue;
      print_amount(words_for(kind, table), &records->totals.by_kind[kind],
         &records->totals_before.by_kind[kind], style->delta, table);
      if (kind == LEAK_REACHABLE)
         print_heuristics(records, style->delta);
   }
   print_advice(&records->totals, style);
   VG_(umsg)("\n");
}
