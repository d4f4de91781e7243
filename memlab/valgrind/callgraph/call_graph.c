// SPDX-License-Identifier: GPL-2.0-or-later
// Call graphs: their options, callgrind's requests and monitor commands, and their place in a run.

#include "callgraph/flows.h"
#include "callgraph/graph_output.h"
#include "callgraph/origins.h"
#include "callgraph/translate.h"
#include "capture/string_functions.h"
#include "capture/threads.h"
#include "output/reports.h"
#include "common/files/handover.h"
#include "common/files/closing.h"
#include "common/files/out_name.h"
#include "platform/client_text.h"
#include "setup/feature.h"

#include "callgrind.h"
#include "pub_tool_gdbserver.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

enum { COLLECT_NO, COLLECT_YES, COLLECT_UNLESS_TOGGLED, MAX_TRIGGER = 1000 };

static struct {
   Bool is_on;
   OutputOption file;
   Texts toggled;
   UInt collect_at_start;
   Bool instrument_at_start;
} settings;

static const Option call_graph_options[] = {
   {"--call-graph", OPTION_FLAG, &settings.is_on, "no",
      "count every call and instruction, as callgrind does?"},
   {"--callgrind-out-file", OPTION_OUTPUT, &settings.file, "callgrind.out.%p", "the graph for kcachegrind"},
   {"--toggle-collect", OPTION_TEXTS, &settings.toggled, NULL,
      "collect only inside this function; * and ? are wildcards", "<function>"},
   {"--collect-atstart", OPTION_CHOICE, &settings.collect_at_start, "auto",
      "do threads collect at first? auto: unless --toggle-collect is given", "no,yes,auto"},
   {"--instr-atstart", OPTION_FLAG, &settings.instrument_at_start, "yes",
      "count before CALLGRIND_START_INSTRUMENTATION?"},
   {0},
};

static Bool start(void)
{
   if (!settings.is_on) {
      if (settings.file.named_by_user || settings.toggled.count > 0)
         VG_(umsg)("Warning: %s has no effect without --call-graph=yes\n",
            settings.toggled.count > 0 ? "--toggle-collect" : "--callgrind-out-file");
      return False;
   }
   out_check(&settings.file);
   string_functions_keep_real();
   functions_start(&settings.toggled);
   counters_start();
   origins_start();
   translate_start(settings.toggled.count > 0);
   flows_start(settings.collect_at_start == COLLECT_UNLESS_TOGGLED
         ? settings.toggled.count == 0
         : settings.collect_at_start == COLLECT_YES);
   recorder.is_stopped = !settings.instrument_at_start;
   return True;
}

static void clear_counter(Counter* counter)
{
   *counter = (Counter){0};
}

static void mark_dumped(Counter* counter)
{
   counter->dumped = counter->value;
}

static void zero(void)
{
   counters_for_each(clear_counter);
   origins_for_each_counter(clear_counter);
   origins_forget_blocks();
   flows_for_each(call_stack_restart);
}

// The final file's name with a number after it, unless that is a stream.
static OutFile* open_dump(void)
{
   HChar number[sizeof ".4294967295"];
   VG_(sprintf)(number, ".%u", handover.call_graph_dumps + 1);
   return out_open_suffixed(&settings.file, number);
}

// Gives the file's path, to be freed. If it gives NULL, the costs stay for the next file.
static HChar* dump(const HChar* trigger)
{
   OutFile* file = open_dump();
   if (!file)
      return NULL;
   Graph graph = graph_build(SINCE_DUMP, NULL);
   graph_write_callgrind(file, &graph, False, trigger);
   graph_free(&graph);
   HChar* path = out_close(file);
   if (path) {
      handover.call_graph_dumps++;
      counters_for_each(mark_dumped);
      origins_for_each_counter(mark_dumped);
   }
   return path;
}

static void set_stopped(Bool is_stopped)
{
   recorder.is_stopped = is_stopped;
   recorder_update_collection();
}

static void dump_on_request(Addr label)
{
   HChar* text = client_text_copy(label, MAX_TRIGGER);
   HChar trigger[MAX_TRIGGER];
   VG_(snprintf)(trigger, sizeof trigger, "Client Request%s%s", label ? ": " : "", text ? text : "");
   VG_(free)(text);
   VG_(free)(dump(trigger));
}

static Bool handle_request(ThreadId tid, const UWord* arguments, UWord* result)
{
   switch (arguments[0]) {
   case VG_USERREQ__DUMP_STATS:
   case VG_USERREQ__DUMP_STATS_AT:
      dump_on_request(arguments[0] == VG_USERREQ__DUMP_STATS_AT ? arguments[1] : 0);
      return True;
   case VG_USERREQ__ZERO_STATS:
      zero();
      return True;
   case VG_USERREQ__TOGGLE_COLLECT:
      flows_select(tid);
      recorder.stack->is_toggled ^= True;
      recorder_update_collection();
      return True;
   case VG_USERREQ__START_INSTRUMENTATION:
   case VG_USERREQ__STOP_INSTRUMENTATION:
      set_stopped(arguments[0] == VG_USERREQ__STOP_INSTRUMENTATION);
      return True;
   default:
      return False;
   }
}

static Bool command_is_possible(void)
{
   if (!settings.is_on)
      VG_(gdb_printf)("No call graph is being recorded. Run with --call-graph=yes for this command.\n");
   return settings.is_on;
}

static void run_dump(MonitorCall* call)
{
   const HChar* label = VG_(strtok_r)(NULL, "", &call->rest);
   HChar trigger[MAX_TRIGGER];
   VG_(snprintf)(trigger, sizeof trigger, "dump%s%s", label ? " " : "", label ? label : "");
   HChar* path = command_is_possible() ? dump(trigger) : NULL;
   if (path)
      VG_(gdb_printf)("call graph: %s\n", path);
   VG_(free)(path);
}

static void run_zero(MonitorCall* call)
{
   if (command_is_possible())
      zero();
}

static void run_status(MonitorCall* call)
{
   if (!command_is_possible())
      return;
   if (recorder.is_stopped)
      VG_(gdb_printf)("No status available as instrumentation is switched off\n");
   else
      VG_(gdb_printf)("%u thread(s) running.\n", threads_count_alive());
}

static void run_instrumentation(MonitorCall* call)
{
   if (!command_is_possible())
      return;
   const HChar* word = VG_(strtok_r)(NULL, " ", &call->rest);
   if (!word) {
      VG_(gdb_printf)("instrumentation: %s\n", recorder.is_stopped ? "off" : "on");
      return;
   }
   Int choice = VG_(keyword_id)("on off", word, kwd_report_all);
   if (choice >= 0)
      set_stopped(choice == 1);
}

static const MonitorCommand commands[] = {
   {"dump", run_dump, " [LABEL]\n      write the call graph since the last dump [callgrind.out.%p.N]"},
   {"zero", run_zero, "\n      forget the call graph so far"},
   {"instrumentation", run_instrumentation, " [on|off]\n      show or set whether the call graph is counted"},
   {"status", run_status, "\n      show how many threads the call graph follows"},
   {0},
};

static void write_profile_fields(Json* json, const ProfileContents* contents)
{
   Graph graph = graph_build(SINCE_ZERO, contents->records);
   graph_write_json(json, &graph);
   graph_free(&graph);
}

static void finish(const ProfileContents* contents)
{
   OutFile* file = out_open(&settings.file);
   if (!file)
      return;
   Graph graph = graph_build(SINCE_DUMP, contents->records);
   graph_write_callgrind(file, &graph, contents->records != NULL, "Program termination");
   if (graph.rows.count == 0 && handover.call_graph_dumps == 0 && VG_(clo_verbosity) > 0)
      VG_(umsg)("Warning: the call graph is empty, because %s\n",
         settings.toggled.count > 0 ? "no function named by --toggle-collect ran"
                                    : "collection was never on");
   graph_free(&graph);
   closing_note_file(out_close(file), "kcachegrind");
}

const Feature call_graph_feature = {
   .title = "call graph",
   .options = call_graph_options,
   .commands = commands,
   .start = start,
   .instrument = translate_block,
   .thread_resumed = flows_thread_resumed,
   .thread_ended = flows_thread_ended,
   .signal_entered = flows_signal_entered,
   .signal_returned = flows_signal_returned,
   .block_moved = origins_note_move,
   .handle_request = handle_request,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
