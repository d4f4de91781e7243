// SPDX-License-Identifier: GPL-2.0-or-later
// Memcheck's suppression entries.

#include "errors/suppressions.h"

#include "errors/errors.h"

#include "pub_tool_tooliface.h"

typedef enum {
   ENTRY_LEAK,
   ENTRY_FREE,
   ENTRY_POOL,
   ENTRY_OTHER,           // about accesses: accepted, and never matched
   ENTRY_OTHER_WITH_LINE, // the same, with a line before its frames
} EntryKind;

typedef struct {
   UInt kinds;
   UInt search_number;
   Amount suppressed; // in that search
} LeakEntry;

#define MATCH_KINDS "match-leak-kinds:"

// Valgrind matches entries against the tool's name when it loads them. Taking the name any earlier would also
// make it insist on redirections in ld.so, which is fatal where ld.so has no symbols.
void suppressions_adopt_memchecks(void)
{
   VG_(details_name)("Memcheck");
}

Bool suppression_recognise(const HChar* kind, Supp* entry)
{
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
   VG_(set_supp_kind)(entry, ENTRY_OTHER);
   for (UInt i = 0; i < COUNT_OF(kinds); i++)
      if (VG_(strcmp)(kind, kinds[i].name) == 0)
         VG_(set_supp_kind)(entry, (SuppKind)kinds[i].kind);
   return True;
}

Bool suppression_read_extra(Int fd, HChar** line, SizeT* capacity, Int* line_number, Supp* entry)
{
   EntryKind kind = VG_(get_supp_kind)(entry);
   if (kind != ENTRY_LEAK && kind != ENTRY_OTHER_WITH_LINE)
      return True;
   // Valgrind gives no line if the next one is a frame.
   Bool has_line = !VG_(get_line)(fd, line, capacity, line_number);
   if (kind != ENTRY_LEAK)
      return True;

   LeakEntry* leak = VG_(malloc)("memlab.suppression", sizeof(LeakEntry));
   *leak = (LeakEntry){.kinds = SET_OF(N_LEAK_KINDS) - 1};
   VG_(set_supp_extra)(entry, leak);
   if (!has_line)
      return True;
   if (VG_(strncmp)(*line, MATCH_KINDS, VG_(strlen)(MATCH_KINDS)) != 0)
      return False;
   const HChar* set = *line + VG_(strlen)(MATCH_KINDS);
   return VG_(parse_enum_set)(LEAK_KIND_WORDS, True, set + VG_(strspn)(set, " \t"), &leak->kinds);
}

static EntryKind entry_kind_for(const Error* error)
{
   ErrorType type = VG_(get_error_kind)(error);
   return type == ERROR_LEAK ? ENTRY_LEAK : type == ERROR_BAD_POOL ? ENTRY_POOL : ENTRY_FREE;
}

static const LossRecord* record_of(const Error* error)
{
   return ((const LeakError*)VG_(get_error_extra)(error))->record;
}

Bool suppression_matches(const Error* error, const Supp* entry)
{
   EntryKind kind = VG_(get_supp_kind)(entry);
   if (kind != entry_kind_for(error))
      return False;
   return kind != ENTRY_LEAK ||
      SET_HAS(((const LeakEntry*)VG_(get_supp_extra)(entry))->kinds, record_of(error)->kind);
}

const HChar* suppression_kind_for(const Error* error)
{
   static const HChar* const names[] = {
      [ENTRY_LEAK] = "Leak", [ENTRY_FREE] = "Free", [ENTRY_POOL] = "Mempool"};
   return names[entry_kind_for(error)];
}

SizeT suppression_extra_line_for(const Error* error, HChar* text, Int capacity)
{
   static const HChar* const words[N_LEAK_KINDS] = {"reachable", "possible", "indirect", "definite"};
   text[0] = '\0';
   if (entry_kind_for(error) != ENTRY_LEAK)
      return 0;
   return VG_(snprintf)(text, capacity, MATCH_KINDS " %s", words[record_of(error)->kind]);
}

SizeT suppression_describe_use(const Supp* entry, HChar* text, Int capacity)
{
   const LeakEntry* leak = VG_(get_supp_kind)(entry) == ENTRY_LEAK ? VG_(get_supp_extra)(entry) : NULL;
   text[0] = '\0';
   if (!leak || leak->search_number != leak_search.number || leak->suppressed.blocks == 0)
      return 0;
   return VG_(snprintf)(text, capacity, "suppressed: %'llu bytes in %'llu blocks", leak->suppressed.bytes,
      leak->suppressed.blocks);
}

void suppression_note_use(const Error* error, const Supp* entry)
{
   if (VG_(get_supp_kind)(entry) != ENTRY_LEAK)
      return;
   LeakEntry* leak = VG_(get_supp_extra)(entry);
   if (leak->search_number != leak_search.number)
      *leak = (LeakEntry){leak->kinds, leak_search.number};
   leak->suppressed.bytes += loss_total_bytes(&record_of(error)->now);
   leak->suppressed.blocks += record_of(error)->now.direct.blocks;
}
