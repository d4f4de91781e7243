// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which functions of each loaded object are the allocator, and hooks them.
//
// memlab stands in for malloc and its kin. It imitates no function that is a vendor's own, such as mallctl:
// if the program may call one, that vendor's allocator runs for real and is watched.

#include "interception/interception.h"

#include "capture/callees.h"
#include "capture/hooks.h"
#include "capture/objects.h"
#include "heap/accounts.h"
#include "common/allocators/entry_points.h"
#include "interception/heap_calls.h"
#include "interception/heap_reports.h"
#include "interception/tcmalloc.h"
#include "platform/internals.h"
#include "setup/options.h"

#include "pub_tool_tooliface.h"

Interception interception = {.families_are_known = True, .choice = ALLOCATOR_NOT_GIVEN};

static Functions replaced;
static Bool operators_run;
static VECTOR(Survey) undecided; // objects with a vendor's allocator, until their code first runs

// Whether the operator is the C++ runtime's or an allocator's, and not one that the program wrote.
static Bool is_stock_operator(const Survey* survey, Addr function)
{
   if (survey->is_cxx_library || survey->malloc_vendor)
      return True;
   if (!survey->has_cxx_runtime)
      return False;
   // With the runtime linked in, only line information can tell.
   const HChar* file;
   const HChar* directory;
   UInt line;
   if (VG_(get_filename_linenum)(VG_(current_DiEpoch)(), function, &file, &directory, &line))
      return VG_(strstr)(directory, "libsupc++") || VG_(strstr)(file, "libsupc++");
   return survey->main && VG_(get_linenum)(VG_(current_DiEpoch)(), survey->main, &line);
}

static Bool is_runtime_operator(const AllocatorFunction* function)
{
   return !function->vendor && entry_point_is_operator(function->entry);
}

static void name_stacks_after(const AllocatorFunction* function, Bool always_runs)
{
   if (entry_point_is_operator(function->entry) && function->entry->action == ACTION_ALLOCATE)
      callees_add_wrapper(
         function->symbol.start, function->symbol.size, function->entry->callee, always_runs);
}

// The runtime's operators call one another, so that the program may replace just some. All must then run.
static void let_operators_run(void)
{
   if (operators_run)
      return;
   operators_run = True;
   interception.families_are_known = False;
   vector_for_each (function, &replaced) {
      if (is_runtime_operator(function)) {
         hooks_restore(function->symbol.start);
         name_stacks_after(function, True);
      }
   }
}

// A vendor does not define every function of libc. The others, such as reallocarray, lead to its malloc.
static void watch_all(void)
{
   let_operators_run();
   interception.watches_all = True;
   vector_for_each (function, &replaced) {
      if (!is_runtime_operator(function)) {
         hooks_restore(function->symbol.start);
         interception.hook_instead(function);
      }
   }
   vector_free(&replaced);
}

static void hook(const AllocatorFunction* function, Bool is_watched)
{
   const EntryPoint* entry = function->entry;
   // Where malloc runs for real, so does the runtime's operator that calls it.
   Bool is_left_alone = is_runtime_operator(function) && (operators_run || is_watched);
   name_stacks_after(function, is_left_alone);
   if (is_left_alone)
      return;
   if (is_watched)
      interception.hook_instead(function);
   else if (entry->action == ACTION_REPORT)
      heap_reports_replace(function->symbol.start, entry->symbol);
   else
      hooks_replace(function->symbol.start, heap_calls_replacement(entry), entry);
   if (!is_watched)
      vector_push(&replaced, *function);
   interception.found_allocator |= entry->callee == &callee_malloc && entry->action == ACTION_ALLOCATE;
}

static void hook_functions(Survey* survey, Bool vendor_runs)
{
   vector_for_each (function, &survey->functions)
      if (entry_point_is_operator(function->entry) && !is_stock_operator(survey, function->symbol.start))
         let_operators_run();

   const AllocatorFunction* hooked = NULL;
   vector_for_each (function, &survey->functions) {
      if (function->vendor && !vendor_runs)
         continue;
      if (!hooked || hooked->symbol.start != function->symbol.start) {
         function->vendor = function->vendor ? function->vendor : survey->malloc_vendor;
         function->is_in_vendor_library = survey->vendors && vendor_is_alone_in(survey->object);
         hook(function, interception.watches_all || (function->vendor && vendor_runs));
         hooked = function;
      } else if (hooked->entry->callee->family != function->entry->callee->family && !survey->came_late) {
         interception.families_are_known = False;
      }
   }
   if (SET_HAS(survey->vendors, VENDOR_TCMALLOC))
      tcmalloc_prepare(survey->object, !vendor_runs, interception.watches_all);
   interception.stands_in_for_vendor |= !vendor_runs;
   interception.realloc_keeps_empty |= survey->malloc_vendor == VENDOR_MIMALLOC && !vendor_runs;
   vector_free(&survey->functions);
}

static Bool take_undecided(Addr start, Addr end, Survey* taken)
{
   vector_for_each (survey, &undecided) {
      if (survey->code.start < end && start < survey->code.end) {
         *taken = *survey;
         *survey = undecided.items[--undecided.count];
         return True;
      }
   }
   return False;
}

static void decide(Addr address)
{
   Survey survey;
   if (!take_undecided(address, address + 1, &survey))
      return;
   Vendor vendor = __builtin_ctz(survey.vendors);
   Bool vendor_runs = interception.watches_all ||
      vendor_must_run(vendor, survey.object, survey.came_late, interception.choice == ALLOCATOR_MEMLAB);
   // A library that comes by dlopen is too late to take libc's place.
   if (vendor_runs && survey.malloc_vendor && !survey.came_late)
      watch_all();
   hook_functions(&survey, vendor_runs);
}

// Memcheck's way to keep a program's own malloc: --soname-synonyms=somalloc=NAME limits it to one more
// object.
static Bool user_excludes(const DebugInfo* object, const Survey* survey)
{
   const HChar* setting =
      VG_(clo_soname_synonyms) ? VG_(strstr)(VG_(clo_soname_synonyms), "somalloc=") : NULL;
   if (!setting || object_is_named(object, "libc.*") || survey->is_cxx_library)
      return False;
   HChar* pattern = VG_(strdup)("memlab.soname", setting + VG_(strlen)("somalloc="));
   pattern[VG_(strcspn)(pattern, ",")] = '\0';
   Bool is_named = object_is_named(object, pattern);
   VG_(free)(pattern);
   return !is_named;
}

static void on_object_loaded(const DebugInfo* object)
{
   // The dynamic linker has a small allocator of its own for the time before libc is ready.
   if (object_is_named(object, "ld-linux*") || object_is_named(object, "ld.so*"))
      return;
   Survey survey = survey_object(object);
   survey.came_late = ledger.main_heap.sites.count > 0;
   if (survey.functions.count == 0 || user_excludes(object, &survey)) {
      vector_free(&survey.functions);
      return;
   }
   interception.has_vendor_allocator |= survey.vendors != 0;
   interception.realloc_keeps_empty |= survey.is_musl;
   interception.is_static |= survey.has_libc && survey.main;
   if (survey.vendors && !interception.watches_all) {
      vector_push(&undecided, survey);
      hooks_defer(survey.code.start, survey.code.end, decide);
   } else {
      hook_functions(&survey, True);
   }
}

static void on_object_unloaded(Addr start, Addr end)
{
   callees_forget_wrappers(start, end);
   for (Survey survey; take_undecided(start, end, &survey);)
      vector_free(&survey.functions);
   SizeT n_left = 0;
   vector_for_each (function, &replaced)
      if (function->symbol.start < start || function->symbol.start >= end)
         replaced.items[n_left++] = *function;
   replaced.count = n_left;
}

void interception_start(void)
{
   objects_subscribe(on_object_loaded, on_object_unloaded);
   vendors_start();
   heap_reports_start();
   tcmalloc_start();
   // Valgrind answers VALGRIND_REPLACES_MALLOC from this. Only a preloaded library would call the functions.
   if (!interception.watches_all)
      VG_(needs_malloc_replacement)(
         NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
}

Bool interception_saw_the_heap(void)
{
   return interception.found_allocator || ledger.main_heap.sites.count > 0;
}
