// SPDX-License-Identifier: GPL-2.0-or-later
// What memcheck's suppression entries mean.

#include "core/leaks/suppressions.h"

#include "core/support/quantity.h"

// The first rows are in the order of EntryKind.
static const struct {
   const HChar* name;
   EntryKind kind;
} kinds[] = {
   {"Leak", ENTRY_LEAK},
   {"Free", ENTRY_FREE},
   {"Mempool", ENTRY_POOL},
   {"Param", ENTRY_OTHER_WITH_LINE},
   {"FishyValue", ENTRY_OTHER_WITH_LINE},
};

EntryKind entry_kind_named(const HChar* name)
{
   for (UInt i = 0; i < COUNT_OF(kinds); i++)
      if (text_equals(name, kinds[i].name))
         return kinds[i].kind;
   return ENTRY_OTHER;
}

const HChar* entry_kind_name(EntryKind kind)
{
   ASSERT(kind < ENTRY_OTHER);
   return kinds[kind].name;
}

SizeT leak_entry_line_for(const LossRecord* record, HChar* text, SizeT capacity)
{
   static const HChar* const words[N_LEAK_KINDS] = {"reachable", "possible", "indirect", "definite"};
   return text_format(text, capacity, MATCH_LEAK_KINDS " %s", words[record->kind]);
}

void leak_entry_note_use(LeakEntry* entry, const LeakSearch* search, const LossRecord* record)
{
   if (entry->search_number != search->number)
      *entry = (LeakEntry){entry->kinds, search->number};
   entry->suppressed.bytes += loss_total_bytes(&record->now);
   entry->suppressed.blocks += record->now.direct.blocks;
}

SizeT leak_entry_describe_use(const LeakEntry* entry, const LeakSearch* search, HChar* text, SizeT capacity)
{
   if (entry->search_number != search->number || entry->suppressed.blocks == 0)
      return 0;
   return text_format(text, capacity, "suppressed: %s bytes in %s blocks", GROUPED(entry->suppressed.bytes),
      GROUPED(entry->suppressed.blocks));
}
