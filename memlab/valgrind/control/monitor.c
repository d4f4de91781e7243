// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that gdb and vgdb can send.

#include "control/monitor.h"

#include "control/block_queries.h"
#include "control/leak_check.h"
#include "core/writers/massif.h"
#include "core/writers/xtree.h"
#include "common/files/out_name.h"
#include "output/reports.h"
#include "setup/feature.h"

#include "pub_tool_gdbserver.h"

static const HChar* next_word(MonitorCall* call)
{
   return VG_(strtok_r)(NULL, " ", &call->rest);
}

static Bool read_set(MonitorCall* call, const HChar* words, const HChar* what, UInt* set)
{
   const HChar* word = next_word(call);
   if (word && VG_(parse_enum_set)(words, True, word, set))
      return True;
   VG_(gdb_printf)("missing or malformed %s set\n", what);
   return False;
}

static Bool read_limit(MonitorCall* call, UInt* limit)
{
   const HChar* word = next_word(call);
   if (word && VG_(parse_UInt)(&word, limit) && !*word && *limit > 0)
      return True;
   VG_(gdb_printf)("'limited' needs a number above 0\n");
   return False;
}

static Bool read_leak_check_word(MonitorCall* call, const HChar* word, LeakCheckRequest* request)
{
   static const OutputOption xtree_file = {"xtleak", "xtleak.kcg.%p.%n"};
   enum {
      FULL,
      SUMMARY,
      XTLEAK,
      KINDS,
      REACHABLE,
      POSSIBLE,
      DEFINITE,
      HEURISTICS,
      UNLIMITED,
      LIMITED,
      FIRST_DELTA
   };
   Int id = VG_(keyword_id)(
      "full summary xtleak kinds reachable possibleleak definiteleak heuristics unlimited limited "
      "any increased changed new",
      word, kwd_report_all);
   if (id == FULL || id == SUMMARY || id == XTLEAK) {
      request->shows_records = id != SUMMARY;
      request->xtree_file = id == XTLEAK ? &xtree_file : NULL;
   } else if (id == KINDS) {
      return read_set(call, LEAK_KIND_WORDS, "leak kinds", &request->shown_kinds);
   } else if (id == REACHABLE || id == POSSIBLE || id == DEFINITE) {
      // That kind and all worse ones.
      LeakKind least = id == REACHABLE ? LEAK_REACHABLE : id == POSSIBLE ? LEAK_POSSIBLE : LEAK_DEFINITE;
      request->shown_kinds = SET_OF(N_LEAK_KINDS) - SET_OF(least);
   } else if (id == HEURISTICS) {
      return read_set(call, HEURISTIC_WORDS, "heuristics", &request->heuristics);
   } else if (id == UNLIMITED) {
      request->max_records = ~0U;
   } else if (id == LIMITED) {
      return read_limit(call, &request->max_records);
   } else if (id >= FIRST_DELTA) {
      request->delta = id - FIRST_DELTA;
   }
   return id >= 0;
}

static void run_leak_check(MonitorCall* call)
{
   LeakCheckRequest request = {.shows_records = True,
      .shown_kinds = SET_OF(LEAK_DEFINITE) | SET_OF(LEAK_POSSIBLE),
      .heuristics =
         options.heuristics & ~(SET_OF(HEURISTIC_TLS) - 1), // memcheck's are off here, as in memcheck
      .delta = DELTA_INCREASED,
      .max_records = ~0U,
      .is_from_monitor = True};
   for (const HChar* word; (word = next_word(call));)
      if (!read_leak_check_word(call, word, &request))
         return;
   if (leak_check_is_possible())
      VG_(free)(leak_check_run(call->tid, &request));
}

static Bool parse_record_range(const HChar* word, UInt* first, UInt* last)
{
   if (!word || !VG_(parse_UInt)(&word, first))
      return False;
   *last = *first;
   if (VG_(strncmp)(word, "..", 2) != 0)
      return !*word;
   word += 2;
   return VG_(parse_UInt)(&word, last) && !*word;
}

static void run_block_list(MonitorCall* call)
{
   UInt first;
   UInt last;
   UInt max_blocks = ~0U;
   UInt heuristics = 0;
   if (!parse_record_range(next_word(call), &first, &last)) {
      VG_(gdb_printf)("block_list needs a loss record's number, or a range such as 2..5\n");
      return;
   }
   for (const HChar* word; (word = next_word(call));) {
      enum { UNLIMITED, LIMITED, HEURISTICS };
      Int id = VG_(keyword_id)("unlimited limited heuristics", word, kwd_report_all);
      max_blocks = id == UNLIMITED ? ~0U : max_blocks;
      if (id < 0 || (id == LIMITED && !read_limit(call, &max_blocks)) ||
         (id == HEURISTICS && !read_set(call, HEURISTIC_WORDS, "heuristics", &heuristics)))
         return;
   }
   block_list_print(first, last, max_blocks, heuristics);
}

static void run_who_points_at(MonitorCall* call)
{
   Addr address;
   SizeT length = 1;
   if (!VG_(strtok_get_address_and_size)(&address, &length, &call->rest))
      return;
   if (address == 0)
      VG_(gdb_printf)("Cannot search who points at 0x0\n");
   else
      who_points_at_print(address, length);
}

// Valgrind exits if it is asked to expand a bad pattern. So a name is expanded only if it is a valid pattern,
// and is otherwise taken literally.
static OutFile* open_named(MonitorCall* call, const HChar* default_pattern)
{
   const HChar* name = next_word(call);
   if (name && name[0] == '~')
      return out_open_path(name);
   for (const HChar* at = name; at && (at = VG_(strchr)(at, '%')); at += 2)
      if (at[1] != 'p' && at[1] != 'n' && at[1] != '%')
         return out_open_path(name);
   return out_open(&(OutputOption){"monitor", name ? name : default_pattern});
}

static void run_xtmemory(MonitorCall* call)
{
   OutFile* file = open_named(call, "xtmemory.kcg.%p.%n");
   if (!file)
      return;
   report_xtree_memory(file);
   HChar* path = out_close(file);
   if (path)
      VG_(umsg)("xtree memory report: %s\n", path);
   VG_(free)(path);
}

static void write_snapshots(MonitorCall* call, const Snapshot* snapshots, SizeT count)
{
   OutFile* file = open_named(call, "massif.vgdb.out");
   if (!file)
      return;
   massif_write(&file->out, current_recording(), snapshots, count);
   VG_(free)(out_close(file));
}

static void run_snapshot(MonitorCall* call)
{
   Snapshot snapshot = heap_snapshot_now(&ledger, &ledger.main_heap);
   snapshot.detail = DETAIL_NONE;
   write_snapshots(call, &snapshot, 1);
   vector_free(&snapshot.shares);
}

static void run_detailed_snapshot(MonitorCall* call)
{
   Snapshot snapshot = heap_snapshot_now(&ledger, &ledger.main_heap);
   write_snapshots(call, &snapshot, 1);
   vector_free(&snapshot.shares);
}

static void run_all_snapshots(MonitorCall* call)
{
   Snapshots history = heap_history(&ledger, &ledger.main_heap);
   write_snapshots(call, history.items, history.count);
   heap_free_history(&history);
}

static void refuse_shadow_command(MonitorCall* call)
{
   VG_(gdb_printf)("memlab does not check memory accesses. Use memcheck for this command.\n");
}

static void run_help(MonitorCall* call);

static const MonitorCommand commands[] = {
   {"help", run_help},
   {"leak_check", run_leak_check,
      " [full*|summary|xtleak] [kinds SET|reachable|possibleleak|definiteleak]\n"
      "        [heuristics SET] [increased*|changed|new|any] [unlimited*|limited N]\n"
      "      search for leaks now; * marks the defaults"},
   {"block_list", run_block_list,
      " N|N..M [unlimited*|limited N] [heuristics SET]\n      list the blocks of loss records of the last "
      "search"},
   {"who_points_at", run_who_points_at,
      " ADDRESS [LENGTH]\n      show each place that points into the range"},
   {"xtmemory", run_xtmemory, " [FILE]\n      write an xtree of the heap [xtmemory.kcg.%p.%n]"},
   {"snapshot", run_snapshot, " [FILE]\n      write the heap's size now, for ms_print [massif.vgdb.out]"},
   {"detailed_snapshot", run_detailed_snapshot, " [FILE]\n      the same, with its tree"},
   {"all_snapshots", run_all_snapshots, " [FILE]\n      write all the snapshots so far"},
   {"xb", refuse_shadow_command},
   {"get_vbits", refuse_shadow_command},
   {"make_memory", refuse_shadow_command},
   {"check_memory", refuse_shadow_command},
};

// The tool's own commands, then those of the features.
static const MonitorCommand* command_at(UInt index)
{
   if (index < COUNT_OF(commands))
      return &commands[index];
   index -= COUNT_OF(commands);
   for (const Feature* const* feature = all_features; *feature; feature++)
      for (const MonitorCommand* command = (*feature)->commands; command && command->name; command++)
         if (index-- == 0)
            return command;
   return NULL;
}

static void run_help(MonitorCall* call)
{
   VG_(gdb_printf)("\nmemlab monitor commands:\n");
   for (UInt i = 0; command_at(i); i++)
      if (command_at(i)->help)
         VG_(gdb_printf)("  %s%s\n", command_at(i)->name, command_at(i)->help);
   VG_(gdb_printf)("\n");
}

Bool monitor_handle(ThreadId tid, const HChar* command_line)
{
   enum { AMBIGUOUS = -2 };
   HChar names[512] = "";
   for (UInt i = 0; command_at(i); i++)
      VG_(strcat)(VG_(strcat)(names, command_at(i)->name), " ");

   MonitorCall call = {tid};
   HChar* copy = VG_(strdup)("memlab.monitor", command_line);
   const HChar* name = VG_(strtok_r)(copy, " ", &call.rest);
   Int id = VG_(keyword_id)(names, name ? name : "help", kwd_report_duplicated_matches);
   if (id >= 0)
      command_at(id)->run(&call);
   VG_(free)(copy);
   return id >= 0 || id == AMBIGUOUS;
}
