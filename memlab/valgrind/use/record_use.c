// SPDX-License-Identifier: GPL-2.0-or-later
// Adds up the unused bytes of each record that is not lost. Nobody can use a lost block anyway.

#include "use/record_use.h"

#include "core/writers/use_text.h"
#include "heap/accounts.h"

static VECTOR(Unused) by_number;
static const LossRecords* counted;
static UInt counted_search;

static Bool is_judged(LeakKind kind)
{
   return kind == LEAK_REACHABLE || kind == LEAK_POSSIBLE;
}

static void count_blocks(const LossRecords* records)
{
   const LeakSearch* search = records->search;
   by_number.count = 0;
   while (by_number.count <= records->sorted.count)
      vector_push(&by_number, (Unused){0});
   ledger.use->update_window();
   for (BlockId id = 0; id < search->n_ids; id++) {
      Block block;
      if (!leak_search_has(search, id) || !is_judged(leak_search_kind(search, id)) ||
         !view_get(search->view, id, &block) || !use_is_tracked_in(&ledger, block.site->heap))
         continue;
      const LossRecord* record = loss_records_find(records, block.site, leak_search_kind(search, id));
      if (record && record->number < by_number.count)
         unused_add(&by_number.items[record->number], ledger.use->judge(block.start, block.size));
   }
   counted = records;
   counted_search = search->number;
}

static void print_line(Bool as_xml, const HChar* first, const HChar* second)
{
   if (as_xml)
      VG_(printf_xml)("  <auxwhat>Of these, %s%s%s</auxwhat>\n", first, *second ? " " : "", second);
   else
      VG_(umsg)(" Of these, %s%s%s\n", first, *second ? " " : "", second);
}

void record_use_print(const LossRecords* records, const LossRecord* record, Bool as_xml)
{
   if (!ledger.use || records->table || !is_judged(record->kind))
      return;
   if (counted != records || counted_search != records->search->number)
      count_blocks(records);
   Unused unused = record->number < by_number.count ? by_number.items[record->number] : (Unused){0};
   ULong whole = record->now.direct.bytes;
   if (unused.stale > 0)
      print_line(as_xml, use_share_text(unused.stale, whole).text, use_window_text(ledger.use->window).text);
   if (unused.unread > 0)
      print_line(as_xml, use_unread_text(unused, whole).text, "");
}
