// SPDX-License-Identifier: GPL-2.0-or-later
// Connects memcheck's suppression entries with Valgrind's error manager.

#include "errors/suppressions.h"

#include "core/leaks/suppressions.h"
#include "errors/errors.h"
#include "search/search.h"

#include "pub_tool_tooliface.h"

// Valgrind matches entries against the tool's name when it loads them. Taking the name any earlier would also
// make it insist on redirections in ld.so, which is fatal where ld.so has no symbols.
void suppressions_adopt_memchecks(void)
{
   VG_(details_name)("Memcheck");
}

Bool suppression_recognise(const HChar* kind, Supp* entry)
{
   VG_(set_supp_kind)(entry, (SuppKind)entry_kind_named(kind));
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
   if (VG_(strncmp)(*line, MATCH_LEAK_KINDS, VG_(strlen)(MATCH_LEAK_KINDS)) != 0)
      return False;
   const HChar* set = *line + VG_(strlen)(MATCH_LEAK_KINDS);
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
   return entry_kind_name(entry_kind_for(error));
}

SizeT suppression_extra_line_for(const Error* error, HChar* text, Int capacity)
{
   text[0] = '\0';
   return entry_kind_for(error) == ENTRY_LEAK ? leak_entry_line_for(record_of(error), text, capacity) : 0;
}

SizeT suppression_describe_use(const Supp* entry, HChar* text, Int capacity)
{
   text[0] = '\0';
   if (VG_(get_supp_kind)(entry) != ENTRY_LEAK)
      return 0;
   return leak_entry_describe_use(VG_(get_supp_extra)(entry), &leak_search, text, capacity);
}

void suppression_note_use(const Error* error, const Supp* entry)
{
   if (VG_(get_supp_kind)(entry) == ENTRY_LEAK)
      leak_entry_note_use(VG_(get_supp_extra)(entry), &leak_search, record_of(error));
}
