// SPDX-License-Identifier: GPL-2.0-or-later
// Prints loss records and summaries in memcheck's wording, which people's scripts and CI parsers match.

#include "core/writers/leak_report.h"

#include "core/leaks/heuristics.h"
#include "core/support/quantity.h"

static const HChar* const kind_words[] = {
   [LEAK_REACHABLE] = "still reachable",
   [LEAK_POSSIBLE] = "possibly lost",
   [LEAK_INDIRECT] = "indirectly lost",
   [LEAK_DEFINITE] = "definitely lost",
   [LEAK_SUPPRESSED] = "suppressed",
};

Figure leak_figure(ULong now, ULong before, DeltaMode delta)
{
   Figure result;
   if (delta == DELTA_ANY)
      text_format(result.text, sizeof result.text, "%s", GROUPED(now));
   else
      text_format(result.text, sizeof result.text, "%s (%c%s)", GROUPED(now), now >= before ? '+' : '-',
         GROUPED(now >= before ? now - before : before - now));
   return result;
}

// No search can tell whether the program still knows a handle, so the report does not call it lost.
static const HChar* words_for(UInt kind, const BlockTable* table)
{
   return kind == LEAK_DEFINITE && table && table->kind == TABLE_OF_HANDLES ? "never released"
                                                                            : kind_words[kind];
}

// Memcheck says "1 blocks", but it has no lines about handles.
static const HChar* blocks_noun(ULong count, const BlockTable* table)
{
   return count == 1 && table && table->kind == TABLE_OF_HANDLES ? "block" : "blocks";
}

Headline leak_report_headline(const LeakError* leak, Bool marks_new)
{
   const Loss* now = &leak->record->now;
   const Loss* before = &leak->record->before;
   const BlockTable* table = leak->record->site->heap->table;
   HChar split[2 * sizeof(Figure) + 32] = "";
   if (now->indirect_bytes > 0)
      text_format(split, sizeof split, " (%s direct, %s indirect)",
         leak_figure(now->direct.bytes, before->direct.bytes, leak->delta).text,
         leak_figure(now->indirect_bytes, before->indirect_bytes, leak->delta).text);
   ULong total_before = now->indirect_bytes > 0 ? loss_total_bytes(before) : before->direct.bytes;
   Bool is_new = marks_new && leak->delta != DELTA_ANY && before->direct.blocks == 0;
   Headline headline;
   text_format(headline.text, sizeof headline.text, "%s%s bytes in %s %s are %s in %sloss record %s of %s",
      leak_figure(loss_total_bytes(now), total_before, leak->delta).text, split,
      leak_figure(now->direct.blocks, before->direct.blocks, leak->delta).text,
      blocks_noun(now->direct.blocks, table), words_for(leak->record->kind, table), is_new ? "new " : "",
      GROUPED(leak->record->number), GROUPED(leak->n_records));
   return headline;
}

static void print_usage_lines(const HeapUsage* usage, const HChar* label)
{
   host_log(
      "%18s: %s bytes in %s blocks\n", label, GROUPED(usage->in_use.bytes), GROUPED(usage->in_use.blocks));
   host_log("  total heap usage: %s allocs, %s frees, %s bytes allocated\n\n",
      GROUPED(usage->allocated.blocks), GROUPED(usage->n_frees), GROUPED(usage->allocated.bytes));
}

void leak_report_print_table_usage(const BlockTable* table, Bool is_at_exit)
{
   HeapUsage usage = {table->heap->now.live};
   vector_for_each (site, &table->heap->sites) {
      usage.allocated.bytes += (*site)->allocated.bytes;
      usage.allocated.blocks += (*site)->allocated.blocks;
   }
   // More blocks can be live than were allocated, since unmapping the middle of a mapping leaves two.
   usage.n_frees = usage.allocated.blocks - MIN_OF(usage.allocated.blocks, usage.in_use.blocks);
   host_log("HEAP SUMMARY (%s):\n", table->heap->name);
   print_usage_lines(&usage, is_at_exit ? "in use at exit" : "in use");
}

void leak_report_print_usage(const HeapUsage* usage)
{
   host_log("HEAP SUMMARY:\n");
   print_usage_lines(usage, "in use at exit");
}

void leak_report_print_all_freed(void)
{
   host_log("All heap blocks were freed -- no leaks are possible\n\n");
}

static void print_amount(
   const HChar* label, const Amount* now, const Amount* before, DeltaMode delta, const BlockTable* table)
{
   // Valgrind's printf cuts a string that is longer than its field.
   host_log("%*s: %s bytes in %s %s\n", MAX_OF(18, (Int)strlen(label)), label,
      leak_figure(now->bytes, before->bytes, delta).text,
      leak_figure(now->blocks, before->blocks, delta).text, blocks_noun(now->blocks, table));
}

static void print_heuristics(const LossRecords* records, DeltaMode delta)
{
   Bool has_title = False;
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++) {
      const Amount* now = &records->totals.by_heuristic[heuristic];
      const Amount* before = &records->totals_before.by_heuristic[heuristic];
      if (now->blocks == 0 && before->blocks == 0)
         continue;
      if (!has_title)
         host_log("%22sof which reachable via heuristic:\n", "");
      has_title = True;
      HChar label[64];
      text_format(label, sizeof label, "%24s%-19s", "", heuristic_name(heuristic));
      print_amount(label, now, before, delta, NULL);
   }
}

static void print_advice(const LeakTotals* totals, const SummaryStyle* style)
{
   ULong n_blocks = 0;
   for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++)
      n_blocks += totals->by_kind[kind].blocks;
   if (!style->showed_records && n_blocks > 0) {
      host_log(style->is_from_monitor ? "To see details of leaked memory, give 'full' arg to leak_check\n"
                                      : "Rerun with --leak-check=full to see details of leaked memory\n");
   } else if (style->showed_records && !style->showed_reachable &&
      totals->by_kind[LEAK_REACHABLE].blocks > 0) {
      host_log("Reachable blocks (those to which a pointer was found) are not shown.\n");
      host_log(style->is_from_monitor ? "To see them, add 'reachable any' args to leak_check\n"
                                      : "To see them, rerun with: --leak-check=full --show-leak-kinds=all\n");
   }
}

void leak_report_print_summary(const LossRecords* records, const SummaryStyle* style)
{
   const BlockTable* table = records->table;
   if (table)
      host_log("LEAK SUMMARY (%s):\n", table->heap->name);
   else
      host_log("LEAK SUMMARY:\n");
   static const UInt order[] = {LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_SUPPRESSED};
   for (UInt i = 0; i < COUNT_OF(order); i++) {
      UInt kind = order[i];
      if (table && table->kind == TABLE_OF_HANDLES && kind != LEAK_DEFINITE && kind != LEAK_SUPPRESSED)
         continue;
      print_amount(words_for(kind, table), &records->totals.by_kind[kind],
         &records->totals_before.by_kind[kind], style->delta, table);
      if (kind == LEAK_REACHABLE)
         print_heuristics(records, style->delta);
   }
   print_advice(&records->totals, style);
   host_log("\n");
}
