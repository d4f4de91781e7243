// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the allocator functions of an object, and whose they are.

#include "interception/survey.h"

#include "setup/options.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_seqmatch.h"

static void survey_entry_point(Survey* survey, const FunctionSymbol* symbol, const EntryPoint* entry)
{
   Vendor vendor = vendor_of_name(symbol->name);
   vector_push(&survey->functions, (AllocatorFunction){*symbol, entry, vendor});
   if (!symbol->is_global)
      return;
   survey->vendors |= entry->flags & ENTRY_VENDOR_SIGN ? SET_OF(vendor) : 0;
   survey->has_mallocx |= VG_STREQ(entry->symbol, "mallocx");
   survey->has_mallctl |= VG_STREQ(entry->symbol, "mallctl");
}

static void survey_symbol(const FunctionSymbol* symbol, void* context)
{
   Survey* survey = context;
   const HChar* name = symbol->name;
   const EntryPoint* entry = entry_point_named(name);
   if (entry) {
      survey_entry_point(survey, symbol, entry);
      survey->has_malloc |= VG_STREQ(name, "malloc");
   } else if (name[0] == '_' && name[1] == '_') {
      survey->has_libc |= VG_STREQ(name, "__libc_start_main");
      survey->is_musl |= VG_STREQ(name, "__libc_malloc_impl") || VG_STREQ(name, "__dls3");
      survey->has_cxx_runtime |= VG_STREQ(name, "__cxa_throw");
   } else if (name[0] == 'm') {
      survey->main = VG_STREQ(name, "main") ? symbol->start : survey->main;
   } else if (name[0] == 'j' || (name[0] == '_' && name[1] != 'Z')) {
      // The linker may have dropped every public function that identifies an allocator, so these internal
      // ones count too.
      survey->has_glibc_malloc |= VG_STREQ(name, "_int_malloc");
      survey->vendors |= VG_STREQ(name, "_mi_malloc_generic") ? SET_OF(VENDOR_MIMALLOC) : 0;
      survey->vendors |= VG_(string_match)("*je_arena_malloc_hard", name) ? SET_OF(VENDOR_JEMALLOC) : 0;
   }
}

static Int compare_functions(const void* left, const void* right)
{
   const AllocatorFunction* a = left;
   const AllocatorFunction* b = right;
   return a->symbol.start != b->symbol.start ? COMPARE(a->symbol.start, b->symbol.start)
                                             : COMPARE(a->entry, b->entry);
}

static Bool is_wanted(const Survey* survey, const AllocatorFunction* function)
{
   // A local symbol named "malloc" is a library's own helper, and not the allocator. In a static PIE, though,
   // libc's own may be local.
   if (!function->symbol.is_global && !survey->has_libc)
      return False;
   // A program may have its own function under a vendor's name. tcmalloc has jemalloc's nallocx too.
   if (function->vendor)
      return SET_HAS(survey->vendors, function->vendor) ||
         (survey->vendors && VG_STREQ(function->symbol.name, "nallocx"));
   // musl has no unwind tables, so a stack would end inside its strdup.
   if (survey->malloc_vendor || (survey->is_musl && function->entry->action == ACTION_COPY_STRING))
      return True;
   return !(function->entry->flags & ENTRY_ONLY_IN_VENDOR) &&
      (function->entry->action != ACTION_REPORT || survey->has_malloc);
}

Survey survey_object(const DebugInfo* object)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   Survey survey = {object, {code->start, code->end + 1},
      .is_cxx_library = object_is_named(object, "libstdc++.*") || object_is_named(object, "libc++*")};
   objects_for_each_function(object, survey_symbol, &survey);
   // Programs call their own wrappers "mallocx" too.
   survey.vendors |= survey.has_mallocx && survey.has_mallctl ? SET_OF(VENDOR_JEMALLOC) : 0;
   if (survey.vendors && survey.has_malloc && !survey.has_glibc_malloc)
      survey.malloc_vendor = __builtin_ctz(survey.vendors);

   SizeT n_wanted = 0;
   vector_for_each (function, &survey.functions)
      if (is_wanted(&survey, function))
         survey.functions.items[n_wanted++] = *function;
   survey.functions.count = n_wanted;
   vector_sort(&survey.functions, compare_functions);
   return survey;
}
