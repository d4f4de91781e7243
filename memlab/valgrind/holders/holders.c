// SPDX-License-Identifier: GPL-2.0-or-later
// The options of holders, and their place in a run.

#include "capture/blocks.h"
#include "capture/threads.h"
#include "core/holders/analysis.h"
#include "core/holders/log.h"
#include "core/holders/peak.h"
#include "core/holders/profile_fields.h"
#include "holders/owners.h"
#include "output/reports.h"
#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "holders/thread_memory.h"
#include "search/search.h"
#include "setup/feature.h"
#include "setup/options.h"
#include "symbols/analyser.h"

#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

static Origins origins;
static PeakHolders peak;
static Holders latest;
static Bool is_for_this_profile;

static Holders analyse(const LossRecords* records)
{
   Holders holders = holders_analyse(
      &leak_search, records, leak_search.n_blocks ? owners_open(&origins.shapes) : NULL, &origins);
   owners_close();
   return holders;
}

// Call it only where a search is safe.
static void consider_peak(PeakMoment when)
{
   ULong live_bytes = ledger.main_heap.now.live.bytes;
   if (peak_wants_search(&peak, when, live_bytes)) {
      search_run(options.heuristics);
      peak_keep(&peak, when, live_bytes, analyse(NULL));
      analyser_rest();
   }
}

static void before_fall(void)
{
   consider_peak(PEAK_BEFORE_FALL);
}

static void in_forked_child(ThreadId tid)
{
   peak_restart(&peak, ledger.main_heap.now.live.bytes);
}

static Bool start(void)
{
   if (options.holders_at == HOLDERS_AT_PEAK && options.holders == 0)
      option_refuse("--holders-at=peak", "--holders=0 turns the analysis of holders off.\n");
   if (options.holders_at == HOLDERS_AT_PEAK && options.pages_as_heap)
      option_refuse("--holders-at=peak", "With --pages-as-heap=yes the peak is that of pages, not blocks.\n");
   // Every peak ends with a free, or with the program.
   if (options.holders_at == HOLDERS_AT_PEAK)
      blocks_before_release = before_fall;
   if (options.holders == 0)
      return False;
   data_symbols_start();
   local_storage_start();
   return True;
}

static void on_thread_created(ThreadId parent, ThreadId child)
{
   if (parent == VG_INVALID_THREADID)
      data_symbols_note_executable();
   thread_memory_note_created(child);
}

// Looking between time slices catches growth in the program's own pools. It also sees a structure whole,
// before the code that frees it has unhooked it.
static void on_thread_resumed(ThreadId tid)
{
   if (options.holders_at == HOLDERS_AT_PEAK)
      consider_peak(PEAK_WHILE_GROWING);
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   // The C library's clean-up, which follows, unhooks its blocks before it frees them.
   if (number == __NR_exit_group && options.holders_at == HOLDERS_AT_PEAK)
      before_fall();
   if (number == __NR_exit && threads_count_alive() > 1)
      thread_memory_note_leaving(tid);
}

static void before_profile(const ProfileContents* contents)
{
   holders_free(&latest);
   latest = contents->records ? analyse(contents->records) : (Holders){0};
   if (contents->ending.kind == ENDING_EXIT || contents->ending.kind == ENDING_SIGNAL ||
      contents->ending.kind == ENDING_EXEC)
      peak_swap_in(&peak, &latest.tree);
   is_for_this_profile = contents->records || latest.tree.is_near_peak;
}

static void write_profile_fields(Json* json, const ProfileContents* contents)
{
   if (is_for_this_profile)
      holders_write_field(json, &all_symbols, &latest);
}

static Bool was_number_given(void)
{
   vector_for_each (given, &options.given)
      if (VG_STREQN(VG_(strlen)("--holders="), *given, "--holders="))
         return True;
   return False;
}

static void finish(const ProfileContents* contents)
{
   if (options_allow_remarks())
      holders_print(&latest,
         &(HolderStyle){options.holders, was_number_given() || options.holders_at == HOLDERS_AT_PEAK,
            was_number_given(), options.show_leak_kinds});
}

const Feature holders_feature = {
   .title = "holders",
   .options = holder_options,
   .start = start,
   .thread_created = on_thread_created,
   .thread_resumed = on_thread_resumed,
   .thread_ended = thread_memory_note_ended,
   .before_syscall = before_syscall,
   .in_forked_child = in_forked_child,
   .before_profile = before_profile,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
