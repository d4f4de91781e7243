// SPDX-License-Identifier: GPL-2.0-or-later
// Mappings, page faults and the program's own allocator: their options and their place in a run.

#include "capture/address_space.h"
#include "capture/string_functions.h"
#include "interception/interception.h"
#include "observation/observation.h"
#include "residency/access_checks.h"
#include "residency/faults.h"
#include "residency/kernel_touches.h"
#include "residency/mmap_heap.h"
#include "residency/report.h"
#include "setup/feature.h"
#include "setup/options.h"
#include "watch/track.h"

#include "pub_tool_threadstate.h"

extern const Feature residency_feature;
extern const Feature watched_calls_feature;

static Bool has_started, explains_rss, tracks_mappings, tracks_faults;
static Rss rss; // for the latest profile

// Without an option that asks for it, watching starts when a vendor's allocator turns out to be needed.
static void watch_allocator_function(const AllocatorFunction* function)
{
   if (!observation_is_on()) {
      observation_start();
      features_start_late(&residency_feature);
      features_start_late(&watched_calls_feature);
      malloc_calls_switch_thread(VG_(get_running_tid)());
   }
   observation_watch(function);
}

static Bool start(void)
{
   if (has_started)
      return True;
   has_started = True;
   tracks_mappings = track_includes(TRACK_MMAP);
   tracks_faults = track_includes(TRACK_FAULTS);
   explains_rss = interception.choice == ALLOCATOR_PROGRAM || tracks_faults || options.pages_as_heap;
   if (explains_rss && interception.choice == ALLOCATOR_MEMLAB)
      option_refuse("--allocator=memlab", "%s needs the program's own allocator.",
         tracks_faults ? "--track=faults" : "--pages-as-heap=yes");
   interception.hook_instead = watch_allocator_function;
   interception.watches_all = explains_rss;
   if (explains_rss)
      observation_start();
   if (tracks_mappings)
      mmap_heap_start();
   if (tracks_faults) {
      string_functions_keep_real();
      faults_start();
      kernel_touches_start();
   }
   if (tracks_mappings && !options.pages_as_heap)
      address_space_prefer_high();
   return observation_is_on() || tracks_mappings;
}

static IRSB* instrument(IRSB* block, Addr start)
{
   return tracks_faults ? access_checks_add(block) : block;
}

static void follow_mappings(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   MappingChange change;
   if (!mapping_calls_decode(number, arguments, result, &change))
      return;
   Bool is_allocators = observation_note_mapping(tid, &change);
   if (tracks_mappings)
      mmap_heap_apply(tid, &change, is_allocators);
   if (tracks_faults)
      faults_apply(tid, &change);
}

static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   follow_mappings(tid, number, arguments, result);
   if (tracks_faults)
      kernel_touches_after_syscall(tid, number, arguments, result);
}

static void before_profile(const struct ProfileContents* contents)
{
   if (explains_rss) {
      vector_free(&rss.pinning);
      rss = rss_measure(&malloc_blocks);
   }
}

static void write_heap_fields(Json* json, const Heap* heap)
{
   if (heap == &faults_heap)
      json_number(json, "page_size", VKI_PAGE_SIZE);
}

static void write_profile_fields(Json* json, const struct ProfileContents* contents)
{
   if (interception.watches_all)
      json_string(json, "allocator", "program");
   if (explains_rss)
      report_write_rss(json, &rss);
}

static void finish(const struct ProfileContents* contents)
{
   if (!options_allow_remarks())
      return;
   if (explains_rss)
      report_print_rss(&rss);
   if (tracks_faults)
      report_print_faults(&faults_heap);
}

static const Option residency_options[] = {
   {"--allocator", OPTION_CHOICE, &interception.choice, NULL,
      "replace malloc, or watch the program's own and explain its RSS [memlab]", "memlab,program"},
   {0},
};

const Feature residency_feature = {
   .title = "resident memory",
   .options = residency_options,
   .start = start,
   .instrument = instrument,
   .thread_created = observation_note_thread,
   .thread_resumed = malloc_calls_switch_thread,
   .before_syscall = address_space_before_syscall,
   .after_syscall = after_syscall,
   .before_profile = before_profile,
   .write_heap_fields = write_heap_fields,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
