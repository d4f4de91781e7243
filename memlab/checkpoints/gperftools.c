// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for gperftools' heap profiler: its five functions, and the dumps that it makes by itself.
//
// The library's own start-up and exit code still runs, and calls these for HEAPPROFILE and the last dump.

#include "checkpoints/gperftools.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "capture/hooks.h"
#include "capture/interception.h"
#include "capture/objects.h"
#include "capture/ticks.h"
#include "checkpoints/pprof_heap.h"
#include "control/client_text.h"
#include "files/handover.h"
#include "output/out_name.h"
#include "platform/internals.h"

#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_replacemalloc.h"

enum { MAX_TEXT_LENGTH = 4096 };

// The measures that can bring a dump about.
typedef enum { BY_ALLOCATED, BY_FREED, BY_LIVE, BY_TIME, N_MEASURES } Measure;

static const struct {
   const HChar* variable;
   ULong initial;
   const HChar* reason;
} measures[N_MEASURES] = {
   [BY_ALLOCATED] = {"HEAP_PROFILE_ALLOCATION_INTERVAL", 1 << 30, "allocation interval"},
   [BY_FREED] = {"HEAP_PROFILE_DEALLOCATION_INTERVAL", 0, "deallocation interval"},
   [BY_LIVE] = {"HEAP_PROFILE_INUSE_INTERVAL", 100 << 20, "in-use interval"},
   [BY_TIME] = {"HEAP_PROFILE_TIME_INTERVAL", 0, "time interval"},
};

static struct {
   Bool is_running;
   Bool is_listening;
   Bool is_forked; // since it was started
   HChar* prefix;  // NULL: no files are written
   UInt n_dumps;
   Int signal;
   ULong intervals[N_MEASURES]; // 0 for none
   ULong marks[N_MEASURES];     // the highest value at a dump
} profiler;

static ULong measure_now(Measure measure)
{
   const PprofCounts* totals = &pprof_heap_totals;
   switch (measure) {
   case BY_ALLOCATED:
      return totals->allocated.bytes;
   case BY_FREED:
      return totals->allocated.bytes - totals->live.bytes;
   case BY_LIVE:
      return totals->live.bytes;
   default:
      return clock_ms() / 1000;
   }
}

static void dump(const HChar* reason)
{
   if (!profiler.is_running || !profiler.prefix)
      return;
   HChar* path = VG_(strdup)("memlab.path", profiler.prefix);
   if (profiler.is_forked)
      path = path_append(path, "_%d", VG_(getpid)());
   handover.last_heap_dump = ++profiler.n_dumps;
   path = path_append(path, ".%04u.heap", profiler.n_dumps);
   if (VG_(clo_verbosity) > 0)
      VG_(umsg)("Dumping heap profile to %s (%s)\n", path, reason);
   OutFile* file = out_open_path(path);
   if (file) {
      PprofText text = pprof_heap_text();
      out_text(file, text.items);
      vector_free(&text);
      VG_(free)(out_close(file));
   }
   VG_(free)(path);
}

static void dump_if_due(void)
{
   for (Measure due = 0; due < N_MEASURES; due++) {
      if (profiler.intervals[due] && measure_now(due) >= profiler.marks[due] + profiler.intervals[due]) {
         dump(measures[due].reason);
         for (Measure measure = 0; measure < N_MEASURES; measure++)
            profiler.marks[measure] = MAX_OF(profiler.marks[measure], measure_now(measure));
         return;
      }
   }
}

static void on_block(BlockEvent event, Site* site, Addr start, SizeT size)
{
   Bool is_allocators =
      site_is_in_or_ignored(site, &main_heap) && site->family != FAMILY_CUSTOM && site->family != FAMILY_POOL;
   if (!profiler.is_running || !is_allocators)
      return;
   if (event == BLOCK_ALLOCATED || event == BLOCK_RESIZED_TO)
      pprof_heap_add(site, start, size);
   else
      pprof_heap_remove(site, start);
   if (event != BLOCK_RESIZED_FROM)
      dump_if_due();
}

static ULong number_in(const HChar* variable, ULong initial)
{
   const HChar* text = VG_(getenv)(variable);
   return text ? (ULong)MAX_OF(VG_(strtoll10)(text, NULL), 0) : initial;
}

static UWord heap_profiler_start(GuestState* state)
{
   if (profiler.is_running)
      return 0;
   if (!profiler.is_listening)
      heaps_listen(on_block);
   profiler.is_running = profiler.is_listening = True;
   profiler.is_forked = False;
   profiler.prefix = client_text_copy(*cpu_argument(state, 0), MAX_TEXT_LENGTH);
   for (Measure measure = 0; measure < N_MEASURES; measure++)
      profiler.marks[measure] = measure_now(measure);
   return 0;
}

static UWord heap_profiler_stop(GuestState* state)
{
   VG_(free)(profiler.prefix);
   profiler.prefix = NULL;
   profiler.is_running = False;
   pprof_heap_clear();
   return 0;
}

static UWord is_heap_profiler_running(GuestState* state)
{
   return profiler.is_running;
}

static UWord heap_profiler_dump(GuestState* state)
{
   HChar* reason = client_text_copy(*cpu_argument(state, 0), MAX_TEXT_LENGTH);
   dump(reason ? reason : "no reason given");
   VG_(free)(reason);
   return 0;
}

static UWord get_heap_profile(GuestState* state)
{
   PprofText text = {0};
   if (profiler.is_running)
      text = pprof_heap_text();
   else
      vector_push(&text, '\0');
   Site* site = site_of_stack_checked(&main_heap, &callee_malloc, cpu_caller_frame(state));
   Addr copy = blocks_allocate(&(BlockRequest){text.count, VG_(clo_alignment)}, site);
   if (copy)
      cpu_copy(copy, (Addr)text.items, text.count);
   vector_free(&text);
   return copy;
}

typedef struct {
   const HChar* name;
   UWord (*run)(GuestState* state);
} StandIn;

static Addr run_stand_in(GuestState* state, const void* data)
{
   // The user has let tcmalloc run for real, so its own profiler works.
   if (VG_(clo_soname_synonyms) &&
          VG_(strstr)(VG_(clo_soname_synonyms), "somalloc=") && !interception.has_vendor_allocator)
      return hooks_run_original(state);
   ticks_read(state);
   return cpu_return(state, ((const StandIn*)data)->run(state));
}

static void replace_function(const FunctionSymbol* symbol, void* context)
{
   static const StandIn stand_ins[] = {
      {"HeapProfilerStart", heap_profiler_start},
      {"HeapProfilerStop", heap_profiler_stop},
      {"HeapProfilerDump", heap_profiler_dump},
      {"IsHeapProfilerRunning", is_heap_profiler_running},
      {"GetHeapProfile", get_heap_profile},
   };
   for (UInt i = 0; i < COUNT_OF(stand_ins) && symbol->is_global; i++)
      if (symbol->name[0] == stand_ins[i].name[0] && VG_(strcmp)(symbol->name, stand_ins[i].name) == 0)
         hooks_replace(symbol->start, run_stand_in, &stand_ins[i]);
}

static void on_object_loaded(const DebugInfo* object)
{
   objects_for_each_function(object, replace_function, NULL);
}

void gperftools_start(void)
{
   profiler.n_dumps = handover.last_heap_dump;
   // Now, as the program may overwrite its environment.
   profiler.signal = (Int)number_in("HEAPPROFILESIGNAL", 0);
   for (Measure measure = 0; measure < N_MEASURES; measure++)
      profiler.intervals[measure] = number_in(measures[measure].variable, measures[measure].initial);
   // Where the program's own allocator runs, so does its profiler.
   if (!interception.hook_instead)
      objects_subscribe(on_object_loaded, NULL);
}

void gperftools_note_signal(Int signal)
{
   if (signal == profiler.signal)
      dump("signal");
}

void gperftools_note_fork(void)
{
   profiler.is_forked = True;
}
