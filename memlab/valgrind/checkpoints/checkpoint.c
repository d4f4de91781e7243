// SPDX-License-Identifier: GPL-2.0-or-later
// Checkpoints: their options, their monitor commands and their place in a run.

#include "checkpoints/before_exec.h"
#include "checkpoints/header_requests.h"
#include "checkpoints/leak_scopes.h"
#include "checkpoints/schedule.h"
#include "checkpoints/series.h"
#include "checkpoints/start_up.h"
#include "checkpoints/triggers.h"
#include "checkpoints/unfinished.h"
#include "core/support/plural.h"
#include "core/support/quantity.h"
#include "files/deputy.h"
#include "files/file_list.h"
#include "files/handover.h"
#include "output/out_name.h"
#include "platform/internals_process.h"
#include "setup/feature.h"

#include "pub_tool_gdbserver.h"

static Bool profiles_at_start;

static const HChar* parse_interval(const HChar* text, void* ms)
{
   ULong value;
   if (!quantity_parse_duration(text, &value))
      return "a time such as 500ms, 30s, 5m or 2h";
   *(ULong*)ms = value;
   return NULL;
}

static const HChar* parse_first_refresh(const HChar* text, void* ms)
{
   if (!VG_STREQ(text, "never"))
      return parse_interval(text, ms) ? "never, or a time such as 500ms, 30s or 5m" : NULL;
   *(ULong*)ms = 0;
   return NULL;
}

static const HChar* parse_bytes(const HChar* text, void* bytes)
{
   trigger_settings.has_changed = True;
   return quantity_parse_size(text, bytes) ? NULL : "a size such as 4096, 200M, 200MB or 1.5GiB";
}

static const HChar* parse_kept(const HChar* text, void* count)
{
   UInt value = KEEP_ALL_CHECKPOINTS;
   if (VG_(strcmp)(text, "all") != 0 && (!VG_(parse_UInt)(&text, &value) || *text || value < 2))
      return "all, or a number from 2: the first checkpoint and the newest are always kept";
   *(UInt*)count = value;
   return NULL;
}

// clang-format off
static const Option checkpoint_options[] = {
   {"--checkpoint-every", OPTION_CUSTOM, &trigger_settings.interval_ms, NULL,
      "write a checkpoint this often, such as 30s", "<time>", .dynamic = True, .parse = parse_interval},
   {"--checkpoint-growth", OPTION_CUSTOM, &trigger_settings.growth, NULL,
      "or when the heap has grown by this since the last", "<size>", .dynamic = True, .parse = parse_bytes},
   {"--keep-checkpoints", OPTION_CUSTOM, &series_max_files, "all",
      "keep so many: the first and the newest", "all|<number>", .dynamic = True, .parse = parse_kept},
   {"--heap-limit", OPTION_CUSTOM, &trigger_settings.limit, NULL,
      "above this, write a last one and exit with status 87", "<size>", .dynamic = True, .parse = parse_bytes},
   {"--profile-at-start", OPTION_FLAG, &profiles_at_start, "yes",
      "no waits for MEMLAB_START_PROFILING()"},
   {"--unfinished-after", OPTION_CUSTOM, &unfinished_after_ms, "10s",
      "from then on, keep a recent profile in case of SIGKILL", "never|<time>", .parse = parse_first_refresh},
   {"--file-list-fd", OPTION_NUMBER, &handover.file_list, .high = 1 << 30, .internal = True},
   {"--leaks-in-report", OPTION_FLAG, &file_list_reports_leaks, .internal = True},
   {HANDOVER_OPTION, OPTION_CUSTOM, .internal = True, .parse = handover_parse},
   {0},
};
// clang-format on

// The rest of the command line, or NULL.
static const HChar* rest_of(MonitorCall* call)
{
   const HChar* rest = VG_(strtok_r)(NULL, "", &call->rest);
   rest = rest ? rest + VG_(strspn)(rest, " ") : "";
   return *rest ? rest : NULL;
}

// Programs read this.
static void answer(const HChar* command, Checkpoint taken)
{
   VG_(gdb_printf)("%s", command);
   if (!taken.path) {
      VG_(gdb_printf)(" failed\n");
      return;
   }
   if (taken.number)
      VG_(gdb_printf)(" %u", taken.number);
   VG_(gdb_printf)(": %llu bytes in %llu block%s, paused %llu ms\nfile: %s\n", taken.live.bytes,
      COUNTED(taken.live.blocks), taken.paused_ms, taken.path);
   VG_(free)(taken.path);
}

static void run_checkpoint(MonitorCall* call)
{
   answer("checkpoint", triggers_fire(call->tid, "monitor", rest_of(call)));
}

static void run_profile(MonitorCall* call)
{
   enum { FULL, QUICK };
   const HChar* word = VG_(strtok_r)(NULL, " ", &call->rest);
   Int depth = word ? VG_(keyword_id)("full quick", word, kwd_report_none) : -1;
   const HChar* path = depth >= 0 ? rest_of(call) : NULL;
   if (path)
      answer("profile", checkpoint_take_aside(call->tid, out_open_path(path), depth == FULL));
   else
      VG_(gdb_printf)("profile needs full or quick, and a file name\n");
}

static const MonitorCommand commands[] = {
   {"checkpoint", run_checkpoint, " [LABEL]\n      write the next checkpoint"},
   {"profile", run_profile,
      " full|quick FILE\n      write a profile outside the series; quick makes no leak search"},
   {0},
};

// Always on, as the program or vgdb may ask at any time. Until then it costs a few tests in a time slice.
static Bool start(void)
{
   header_requests_set_profiling(profiles_at_start);
   series_start();
   schedule_start();
   deputy_resume();
   internals_before_exec = before_exec;
   return True;
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   schedule_before_syscall(tid, number, arguments);
   deputy_before_syscall(number, arguments);
}

static void in_forked_child(ThreadId tid)
{
   handover_restart();
   out_names_restart();
   series_restart();
   triggers_restart();
   unfinished_restart();
   schedule_in_forked_child();
}

const Feature checkpoint_feature = {
   .title = "checkpoints",
   .options = checkpoint_options,
   .commands = commands,
   .start = start,
   .instrument = start_up_see_block,
   .thread_resumed = schedule_thread_resumed,
   .thread_ended = schedule_thread_ended,
   .before_syscall = before_syscall,
   .after_syscall = schedule_after_syscall,
   .in_forked_child = in_forked_child,
   .block_moved = leak_scopes_note_move,
   .handle_request = header_requests_handle,
};
