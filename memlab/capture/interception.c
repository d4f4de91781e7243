// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which functions of each loaded object are the allocator, and hooks them.

#include "capture/interception.h"

#include "capture/callees.h"
#include "capture/entry_points.h"
#include "capture/heap_calls.h"
#include "capture/hooks.h"
#include "capture/objects.h"
#include "capture/tcmalloc.h"
#include "heap/heap.h"
#include "platform/internals.h"

#include "pub_tool_seqmatch.h"
#include "pub_tool_tooliface.h"

typedef struct {
   FunctionSymbol symbol;
   const EntryPoint* entry;
} Candidate;

typedef struct {
   VECTOR(Candidate) candidates;
   Bool is_vendor;
   Bool has_free;
   Bool has_libc;
   Bool is_musl;
   Bool has_cxx_runtime;
   Bool is_cxx_library;
   Addr main;
} Survey;

Interception interception = {.families_are_known = True};

static VECTOR(Addr) runtime_operators;
static Bool program_has_operators;

static Bool soname_matches(const DebugInfo* object, const HChar* pattern)
{
   return VG_(string_match)(pattern, VG_(DebugInfo_get_soname)(object));
}

static void survey_symbol(const FunctionSymbol* symbol, void* context)
{
   Survey* survey = context;
   const EntryPoint* entry = entry_point_named(symbol->name);
   if (entry) {
      vector_push(&survey->candidates, (Candidate){*symbol, entry});
      survey->is_vendor |= symbol->is_global && (entry->flags & ENTRY_VENDOR_SIGN);
      survey->has_free |= entry->callee == &callee_free;
   } else if (symbol->name[0] == '_' && symbol->name[1] == '_') {
      survey->has_libc |= VG_(strcmp)(symbol->name, "__libc_start_main") == 0;
      survey->is_musl |=
         VG_(strcmp)(symbol->name, "__libc_malloc_impl") == 0 || VG_(strcmp)(symbol->name, "__dls3") == 0;
      survey->has_cxx_runtime |= VG_(strcmp)(symbol->name, "__cxa_throw") == 0;
   } else if (symbol->name[0] == 'm' && VG_(strcmp)(symbol->name, "main") == 0) {
      survey->main = symbol->start;
   }
}

static Int compare_candidates(const void* left, const void* right)
{
   const Candidate* a = left;
   const Candidate* b = right;
   return a->symbol.start != b->symbol.start ? COMPARE(a->symbol.start, b->symbol.start)
                                             : COMPARE(a->entry, b->entry);
}

// Whether the operator is the C++ runtime's or an allocator's, and not one that the program wrote.
static Bool is_stock_operator(const Survey* survey, Addr function)
{
   if (survey->is_cxx_library || survey->is_vendor)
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

// The runtime's operators call one another, so that the program may replace just some. All must then run.
static void let_operators_run(void)
{
   program_has_operators = True;
   interception.families_are_known = False;
   vector_for_each (function, &runtime_operators)
      hooks_restore(*function);
   vector_free(&runtime_operators);
}

static Bool is_wanted(const Survey* survey, const Candidate* candidate)
{
   // A local "malloc" is some library's private affair. In a static PIE, though, libc's own may be local.
   if (!candidate->symbol.is_global && !survey->has_libc)
      return False;
   // musl has no unwind tables, so a stack would end inside its strdup.
   if (survey->is_vendor || (survey->is_musl && candidate->entry->action == ACTION_COPY_STRING))
      return True;
   // A program may have its own function under a vendor's name.
   const HChar* name = candidate->symbol.name;
   return !(candidate->entry->flags & ENTRY_ONLY_IN_VENDOR) &&
      VG_(strncmp)(name, "mi_", 3) != 0 &&
         VG_(strncmp)(name, "tc_", 3) != 0 && VG_(strncmp)(name, "je_", 3) != 0;
}

static void hook(const Survey* survey, const Candidate* candidate)
{
   const EntryPoint* entry = candidate->entry;
   if (entry_point_is_operator(entry)) {
      if (entry->action == ACTION_ALLOCATE)
         callees_add_wrapper(candidate->symbol.start, candidate->symbol.size, entry->callee,
            program_has_operators || (interception.hook_instead && !survey->is_vendor));
      if (!survey->is_vendor) {
         // Where malloc runs for real, so does the runtime's operator that calls it.
         if (program_has_operators || interception.hook_instead)
            return;
         vector_push(&runtime_operators, candidate->symbol.start);
      }
   }
   if (interception.hook_instead)
      interception.hook_instead(&candidate->symbol, entry, survey->is_vendor && !survey->main);
   else
      hooks_replace(candidate->symbol.start, heap_calls_replacement(entry), entry);
   interception.found_allocator |= entry->callee == &callee_malloc && entry->action == ACTION_ALLOCATE;
}

// Memcheck's way to keep a program's own malloc: --soname-synonyms=somalloc=NAME limits it to one more
// object.
static Bool user_excludes(const DebugInfo* object, const Survey* survey)
{
   const HChar* setting =
      VG_(clo_soname_synonyms) ? VG_(strstr)(VG_(clo_soname_synonyms), "somalloc=") : NULL;
   if (!setting || soname_matches(object, "libc.*") || survey->is_cxx_library)
      return False;
   HChar* pattern = VG_(strdup)("memlab.soname", setting + VG_(strlen)("somalloc="));
   pattern[VG_(strcspn)(pattern, ",")] = '\0';
   Bool is_named = soname_matches(object, pattern);
   VG_(free)(pattern);
   return !is_named;
}

static void hook_candidates(Survey* survey)
{
   vector_for_each (candidate, &survey->candidates)
      if (is_wanted(survey, candidate) && entry_point_is_operator(candidate->entry) &&
         !is_stock_operator(survey, candidate->symbol.start))
         let_operators_run();

   vector_sort(&survey->candidates, compare_candidates);
   const Candidate* hooked = NULL;
   vector_for_each (candidate, &survey->candidates) {
      if (!is_wanted(survey, candidate))
         continue;
      if (!hooked || hooked->symbol.start != candidate->symbol.start) {
         hook(survey, candidate);
         hooked = candidate;
      } else if (hooked->entry->callee->family != candidate->entry->callee->family) {
         interception.families_are_known = False;
      }
   }
   interception.has_vendor_allocator |= survey->is_vendor;
   interception.realloc_keeps_empty |= survey->is_musl;
   interception.is_static |= survey->has_libc && survey->main;
}

static void on_object_loaded(const DebugInfo* object)
{
   // The dynamic linker has a small allocator of its own for the time before libc is ready.
   if (soname_matches(object, "ld-linux*") || soname_matches(object, "ld.so*"))
      return;
   Survey survey = {
      .is_cxx_library = soname_matches(object, "libstdc++.*") || soname_matches(object, "libc++*")};
   objects_for_each_function(object, survey_symbol, &survey);
   // A program may call its own wrapper of malloc "mallocx".
   survey.is_vendor &= survey.has_free;
   if (!user_excludes(object, &survey)) {
      hook_candidates(&survey);
      if (survey.is_vendor)
         tcmalloc_prepare(object, !interception.hook_instead);
   }
   vector_free(&survey.candidates);
}

void interception_start(void)
{
   objects_subscribe(on_object_loaded, callees_forget_wrappers);
   tcmalloc_start();
   // The core answers VALGRIND_REPLACES_MALLOC from this. Only a preloaded library would call the functions.
   if (!interception.hook_instead)
      VG_(needs_malloc_replacement)(
         NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
}

Bool interception_saw_the_heap(void)
{
   return interception.found_allocator || main_heap.sites.count > 0;
}
