// SPDX-License-Identifier: GPL-2.0-or-later
// --track=use: its option, the accesses that are not instructions, and its place in a run.

#include "capture/kernel_accesses.h"
#include "capture/string_functions.h"
#include "core/support/quantity.h"
#include "core/writers/profile.h"
#include "errors/leak_log.h"
#include "observation/malloc_calls.h"
#include "platform/kernel.h"
#include "setup/feature.h"
#include "use/access_marks.h"
#include "use/marks.h"
#include "use/packing.h"
#include "use/periods.h"
#include "use/record_use.h"
#include "use/site_use.h"
#include "use/use_log.h"
#include "watch/track.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

static ULong stale_after;
static Bool is_muted; // the running thread

// The program's own realloc copies the block, which is no use of it.
static void follow_realloc(ThreadId tid)
{
   is_muted = malloc_calls_is_resizing(tid);
   cells_attach_thread(tid, is_muted);
}

static void on_string_read(Addr start, SizeT length)
{
   marks_set(MARK_READ, start, length);
}

static void on_string_copied(GuestState* state, Addr to, Addr from, SizeT length)
{
   if (is_muted)
      return;
   marks_set(MARK_READ, from, length);
   marks_set(MARK_WRITE, to, length);
}

static void on_offered_to_kernel(ThreadId tid, Addr start, SizeT length)
{
   if (VG_(am_is_valid_for_client)(start, length, VKI_PROT_READ))
      marks_set(MARK_READ, start, length);
}

static void on_written_by_kernel(CorePart part, ThreadId tid, Addr start, SizeT length)
{
   if (part != Vg_CoreSysCall)
      return;
   periods_note_activity();
   marks_set(MARK_WRITE, start, length);
}

static Bool start(void)
{
   static const StringListener strings = {.read = on_string_read, .copied = on_string_copied};
   static const KernelListener kernel = {on_offered_to_kernel, on_written_by_kernel};
   if (!track_includes(TRACK_USE)) {
      if (stale_after)
         option_refuse("--stale-after", "It needs --track=use.\n");
      return False;
   }
   cells_start();
   marks_start();
   periods_start(stale_after);
   site_use_start();
   string_functions_subscribe(&strings);
   kernel_accesses_subscribe(&kernel);
   malloc_calls_on_resizing_changed = follow_realloc;
   leak_log_describe_use = record_use_print;
   return True;
}

static IRSB* instrument(IRSB* block, Addr start)
{
   return access_marks_add(block, start);
}

// A new thread or a signal handler may start on a stack that no instruction has switched to.
static void on_thread_resumed(ThreadId tid)
{
   periods_note_activity();
   packing_poll();
   follow_realloc(tid);
   marks_set(MARK_STACK, VG_(get_SP)(tid) - 1, 1);
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   periods_note_waiting();
}

// A seccomp filter may kill the program for the calls that packing makes.
static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   if (number == __NR_prctl && arguments[0] == PRCTL_SET_SECCOMP && !sr_isError(result))
      packing_stop();
}

static void before_profile(const ProfileContents* contents)
{
   if (ledger.use)
      ledger.use->update_sites();
}

// By now the checkpoint has judged its sites and its holders.
static void write_profile_fields(Json* json, const ProfileContents* contents)
{
   if (contents->ending.kind == ENDING_CHECKPOINT && contents->ending.number > 0)
      periods_note_checkpoint();
}

static void finish(const ProfileContents* contents)
{
   if (ledger.use && options_allow_remarks())
      use_log_print();
}

static const HChar* parse_stale_after(const HChar* text, void* ms)
{
   return quantity_parse_duration(text, ms) && *(ULong*)ms > 0 ? NULL
                                                               : "a time above 0, such as 500ms or 10m";
}

static const Option use_options[] = {
   {"--stale-after", OPTION_CUSTOM, &stale_after, NULL,
      "with --track=use: memory is stale if unused this long [since the previous checkpoint]", "<time>",
      .parse = parse_stale_after},
   {0},
};

const Feature use_feature = {
   .title = "unused memory",
   .options = use_options,
   .start = start,
   .instrument = instrument,
   .thread_resumed = on_thread_resumed,
   .before_syscall = before_syscall,
   .after_syscall = after_syscall,
   .block_moved = site_use_note_move,
   .before_profile = before_profile,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
