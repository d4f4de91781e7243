// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the debug information of unloaded libraries outside Valgrind's list, until it is needed.
//
// Valgrind keeps all objects in one list, which it searches for every name and at every mmap. A program that
// loads thousands of plugins in turn would take quadratic time. So the list gets only the unloaded objects of
// the epoch that was last asked about.

#include "platform/internals_archive.h"

#include "core/support/vector.h"
#include "core/support/word_map.h"
#include "platform/internals.h"

#include "pub_tool_execontext.h"
#include "pub_tool_stacktrace.h"

DECLARE_WRAPPER(vgPlain_get_ExeContext_epoch);
DECLARE_WRAPPER(vgPlain_pp_StackTrace);

typedef struct Archived {
   struct Archived* same_span;
   const DebugInfo* object;
   Addr text;
   UInt first_epoch, last_epoch;
   Bool is_listed;
} Archived;

static VECTOR(Archived) just_unloaded;
static WordMap by_object;
// A span is a run of 2^level epochs that starts at a multiple of its length. Each object is filed under the
// shortest span that holds all its epochs. The objects of one span were thus all loaded at its middle.
static PairMap by_span;
static UInt n_levels;
static UInt recalled_epoch;

// The link is the first member of Valgrind's structure.
static const DebugInfo** link_of(const DebugInfo* object)
{
   return (const DebugInfo**)object;
}

// The first object stays, because Valgrind does not export the start of its list.
static void take_all_out(void)
{
   for (const DebugInfo *before = VG_(next_DebugInfo)(NULL), *object; (object = *link_of(before));) {
      Archived* archived = (Archived*)word_map_get(&by_object, (UWord)object);
      if (archived) {
         *link_of(before) = *link_of(object);
         archived->is_listed = False;
      } else {
         before = object;
      }
   }
   recalled_epoch = 0;
}

static void put_back(Archived* archived)
{
   const DebugInfo* first = VG_(next_DebugInfo)(NULL);
   *link_of(archived->object) = *link_of(first);
   *link_of(first) = archived->object;
   archived->is_listed = True;
}

static void add(const Archived* unloaded)
{
   UInt level = 0;
   while ((ULong)(unloaded->first_epoch ^ unloaded->last_epoch) >> level)
      level++;
   n_levels = MAX_OF(n_levels, level + 1);
   Archived** first = (Archived**)pair_map_slot(&by_span, level, (ULong)unloaded->first_epoch >> level);
   Archived* archived = VG_(perm_malloc)(sizeof(Archived), sizeof(Addr));
   *archived = *unloaded;
   archived->same_span = *first;
   *first = archived;
   *word_map_slot(&by_object, (UWord)archived->object) = (UWord)archived;
}

void archive_note_unloaded(const DebugInfo* object, UInt first_epoch)
{
   Addr text = VG_(DebugInfo_get_text_avma)(object);
   vector_push(&just_unloaded, (Archived){NULL, object, text, first_epoch, VG_(current_DiEpoch)().n, True});
}

void archive_collect(void)
{
   // Valgrind may have freed the object instead, or may still count it as loaded.
   vector_for_each (each, &just_unloaded)
      if (VG_(find_DebugInfo)((DiEpoch){each->last_epoch}, each->text) == each->object &&
             VG_(find_DebugInfo)(VG_(current_DiEpoch)(), each->text) != each->object &&
                *link_of(each->object) == VG_(next_DebugInfo)(each->object))
         add(each);
   just_unloaded.count = 0;
   if (by_object.count > 0)
      take_all_out();
}

void archive_recall(DiEpoch epoch)
{
   if (by_object.count == 0 || epoch.n == recalled_epoch || epoch.n == VG_(current_DiEpoch)().n)
      return;
   take_all_out();
   for (UInt level = 0; level < n_levels; level++)
      for (Archived* each = (Archived*)pair_map_get(&by_span, level, (ULong)epoch.n >> level); each;
           each = each->same_span)
         if (each->first_epoch <= epoch.n && epoch.n <= each->last_epoch && !each->is_listed)
            put_back(each);
   recalled_epoch = epoch.n;
}

// Valgrind calls this before it matches a stack against suppressions, or writes one for it.
DiEpoch __wrap_vgPlain_get_ExeContext_epoch(const ExeContext* context)
{
   DiEpoch epoch = __real_vgPlain_get_ExeContext_epoch(context);
   archive_recall(epoch);
   return epoch;
}

void __wrap_vgPlain_pp_StackTrace(DiEpoch epoch, StackTrace ips, UInt n_ips)
{
   archive_recall(epoch);
   __real_vgPlain_pp_StackTrace(epoch, ips, n_ips);
}
