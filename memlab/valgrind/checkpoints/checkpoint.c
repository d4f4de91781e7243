// SPDX-License-Identifier: GPL-2.0-or-later
// Checkpoints: their options, their monitor commands and their place in a run.

#include "checkpoints/before_exec.h"
#include "checkpoints/header_requests.h"
#include "checkpoints/leak_scopes.h"
#include "checkpoints/schedule.h"
#include "common/checkpoints/series.h"
#include "checkpoints/start_up.h"
#include "checkpoints/triggers.h"
#include "common/checkpoints/unfinished.h"
#include "core/support/plural.h"
#include "heap/accounts.h"
#include "files/rights.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "platform/internals_process.h"
#include "setup/feature.h"

#include "pub_tool_gdbserver.h"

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
   header_requests_set_profiling(checkpoint_settings.profiles_at_start);
   series_start();
   schedule_start();
   rights_resume();
   internals_before_exec = before_exec;
   return True;
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   schedule_before_syscall(tid, number, arguments);
   rights_before_syscall(number, arguments);
}

static void in_forked_child(ThreadId tid)
{
   handover_restart();
   out_names_restart();
   series_restart();
   triggers_restart();
   unfinished_restart(clock_ms());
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
