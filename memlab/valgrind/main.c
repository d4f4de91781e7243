// SPDX-License-Identifier: GPL-2.0-or-later
// memlab's registration with Valgrind's core, and the order of start-up and exit.

#include "backend/backend.h"
#include "capture/blocks.h"
#include "capture/callees.h"
#include "capture/hooks.h"
#include "capture/kernel_accesses.h"
#include "capture/process.h"
#include "capture/stack_calls.h"
#include "capture/stale_slots.h"
#include "capture/string_functions.h"
#include "capture/threads.h"
#include "capture/unloading.h"
#include "control/exit_report.h"
#include "control/mappings.h"
#include "control/requests.h"
#include "errors/errors.h"
#include "errors/suppressions.h"
#include "interception/interception.h"
#include "interception/tcmalloc.h"
#include "setup/feature.h"
#include "symbols/symbols.h"
#include "translation/instrument.h"

#include "pub_tool_replacemalloc.h"

extern const Feature watch_feature;
extern const Feature residency_feature;
extern const Feature own_mappings_feature;
extern const Feature call_graph_feature;
extern const Feature use_feature;
extern const Feature losses_feature;
extern const Feature event_log_feature;
extern const Feature watched_calls_feature;
extern const Feature kernel_feature;
extern const Feature holders_feature;
extern const Feature checkpoint_feature;
extern const Feature unknown_instructions_feature;

// Events reach them in this order.
const Feature* const all_features[] = {
   &watch_feature,
   &residency_feature,
   &own_mappings_feature, // after residency, which finds out what the allocator maps
   &call_graph_feature,   // after the checks for page faults, which would test each access that it adds
   &use_feature,          // after those checks too, and before the loads that losses adds
   &losses_feature,
   &event_log_feature,
   &watched_calls_feature,
   &kernel_feature,
   &holders_feature,
   &checkpoint_feature,
   &unknown_instructions_feature,
   NULL,
};

_Static_assert(COUNT_OF(all_features) <= MAX_FEATURES + 1, "raise MAX_FEATURES");

static void after_options(void)
{
   options_finish();
   exit_report_check_files();

   backend_start();
   process_start();
   accounts_start(VG_(clo_alignment));
   symbols_start();
   blocks_start();
   site_lookup_start();
   unloading_start();
   hooks_start();
   stack_calls_start();
   kernel_accesses_subscribe(&(KernelListener){.written = stale_slots_note_kernel_write});
   string_functions_start();
   mappings_start();
   features_start();
   interception_start();
}

static void before_first_thread(void)
{
   callees_start();
   suppressions_adopt_memchecks();
}

static void at_exit(Int status)
{
   exit_report_write();
}

static void before_options(void)
{
   VG_(details_name)("Memlab");
   VG_(details_version)(PACKAGE_VERSION);
   VG_(details_description)("a leak checker and heap profiler");
   VG_(details_copyright_author)("Copyright (C) the memlab authors, and GNU GPL'd.");
   VG_(details_bug_reports_to)("memlab's maintainers, and not Valgrind's");
   VG_(details_avg_translation_sizeB)(220);

   VG_(basic_tool_funcs)(after_options, instrument_block, at_exit);
   VG_(needs_libc_freeres)();
   VG_(needs_cxx_freeres)();
   VG_(needs_client_requests)(requests_handle);
   options_register();
   errors_register(tcmalloc_owns);
   process_register();
   threads_register(before_first_thread);
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
