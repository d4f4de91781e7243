// SPDX-License-Identifier: GPL-2.0-or-later
// Hands the tool's state to the core's writers.

#include "output/reports.h"

#include "capture/blocks.h"
#include "capture/process.h"
#include "common/files/closing.h"
#include "core/writers/massif.h"
#include "core/writers/xtree.h"
#include "interception/interception.h"
#include "platform/system.h"
#include "search/usage.h"
#include "setup/feature.h"
#include "symbols/analyser.h"
#include "symbols/symbols.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

const Recording* current_recording(void)
{
   static Recording recording;
   process.pid = VG_(getpid)();
   process.host = system_host_name();
   process.directory = VG_(get_startup_wd)();
   process.options = options.given;
   process.creator = MEMLAB_CREATOR;
   process.command.count = 0;
   vector_push(&process.command, VG_(args_the_exename));
   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++)
      vector_push(&process.command, *(const HChar**)VG_(indexXA)(VG_(args_for_client), i));
   recording =
      (Recording){&ledger, &all_symbols, &process, options.threshold, VG_(clo_xtree_compress_strings)};
   return &recording;
}

static void write_heap_fields(Json* json, const Heap* heap)
{
   features_notify(write_heap_fields, json, heap);
}

static void write_fields(Json* json, const ProfileContents* contents)
{
   features_notify(write_profile_fields, json, contents);
}

void report_profile(OutFile* file, const ProfileContents* contents)
{
   ULong* resident = usage_resident_by_site();
   profile_write(&file->out, current_recording(), contents,
      &(ProfileAdditions){resident, interception_saw_the_heap(), write_heap_fields, write_fields});
   VG_(free)(resident);
   analyser_rest();
}

void report_massif(OutFile* file)
{
   Snapshots history = heap_history(&ledger, &ledger.main_heap);
   massif_write(&file->out, current_recording(), history.items, history.count);
   heap_free_history(&history);
}

void report_peaks(void)
{
   vector_for_each (item, &ledger.heaps) {
      const Heap* heap = *item;
      Bool is_main = heap == &ledger.main_heap;
      if (!is_main || interception_saw_the_heap())
         closing_print_peak(is_main && !options.pages_as_heap ? NULL : heap->name, heap->peak.live);
   }
}

void report_xtree_memory(OutFile* file)
{
   const Heap* frees = VG_(clo_xtree_memory) == Vg_XTMemory_Full ? &freeing_stacks : NULL;
   xtree_write_memory(&file->out, current_recording(), out_is_named_for_massif(file), frees);
}
