// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator functions as stacks name them.
//
// Valgrind prints stacks and matches suppressions from code addresses. The real entry point would be named
// after an alias, or after a function inlined into it. So the tool has an empty function under each standard
// name, and a stack's first frame points there. The tool's binary must therefore keep its symbols.

#include "capture/callees.h"

#include "capture/hooks.h"
#include "core/support/word_map.h"
#include "platform/names.h"
#include "platform/range_map.h"

#include "pub_tool_debuginfo.h"

// The bodies differ so that the compiler cannot merge them.
#define DEFINE_CALLEE(identifier, symbol, family)               \
   static const HChar* name_##identifier(void) __asm__(symbol); \
   static const HChar* name_##identifier(void)                  \
   {                                                            \
      return symbol;                                            \
   }                                                            \
   Callee callee_##identifier = {symbol, family, {(Addr)name_##identifier}};
FOR_EACH_CALLEE(DEFINE_CALLEE)

const Callee callee_malloclike = {"VALGRIND_MALLOCLIKE_BLOCK", FAMILY_CUSTOM};
const Callee callee_mempool = {"VALGRIND_MEMPOOL_ALLOC", FAMILY_POOL};
const Callee callee_mapping = {"mmap", FAMILY_ANY};

// Before Valgrind 3.21, memcheck's preload sent some calls on to other functions, which its stacks show.
#ifdef HAVE_REALLOC_ZERO_OPTION
enum { HAS_OLD_NAMES = False };
#else
enum { HAS_OLD_NAMES = True };
#endif

static RangeMap wrappers; // to the Callee
static WordMap lenient_by_callee;
static WordMap array_wrappers_by_caller;

static Callee fresh_realloc;
static Callee fresh_reallocarray;

// Puts the frames of `inner` on top of the callee's one.
static void show_as_call_of(Callee* callee, const Callee* inner)
{
   Addr own = callee->frames[0];
   UInt count = 0;
   for (; inner->frames[count]; count++)
      callee->frames[count] = inner->frames[count];
   callee->frames[count] = own;
}

static void show_as_tail_call_of(Callee* callee, const Callee* inner)
{
   if (CPU_LIBRARIES_MAKE_TAIL_CALLS)
      callee->frames[0] = inner->frames[0];
   else
      show_as_call_of(callee, inner);
}

static void adopt_old_names(void)
{
   fresh_realloc = callee_realloc;
   fresh_reallocarray = callee_reallocarray;
   fresh_realloc.name = fresh_reallocarray.name = callee_malloc.name;
   show_as_tail_call_of(&fresh_realloc, &callee_malloc);
   show_as_tail_call_of(&fresh_reallocarray, &fresh_realloc);
   show_as_tail_call_of(&callee_reallocarray, &callee_realloc);
   show_as_tail_call_of(&callee_valloc, &callee_memalign);
   show_as_call_of(&callee_posix_memalign, &callee_memalign);
}

void callees_start(void)
{
#define LIST_CALLEE(identifier, symbol, family) &callee_##identifier,
   Callee* const callees[] = {FOR_EACH_CALLEE(LIST_CALLEE)};
   Bool has_symbols = True;
   for (UInt i = 0; i < COUNT_OF(callees); i++) {
      const HChar* demangled;
      if (VG_(get_fnname)(VG_(current_DiEpoch)(), callees[i]->frames[0], &demangled))
         callees[i]->name = name_intern(demangled);
      else
         has_symbols = False;
   }
   if (!has_symbols)
      VG_(umsg)(
         "Warning: memlab's binary was stripped, so stacks cannot name malloc and suppressions will fail.\n");

   show_as_call_of(&callee_strdup, &callee_malloc);
   show_as_call_of(&callee_strndup, &callee_malloc);
   if (HAS_OLD_NAMES)
      adopt_old_names();
}

const Callee* callee_for_fresh_realloc(const Callee* callee)
{
   if (!HAS_OLD_NAMES)
      return callee;
   if (CPU_LIBRARIES_MAKE_TAIL_CALLS)
      return &callee_malloc;
   return callee == &callee_reallocarray ? &fresh_reallocarray : &fresh_realloc;
}

// operator new[] just jumps to operator new and leaves no frame, so memlab remembers the places that call it.
static void note_array_caller(GuestState* state, const void* callee)
{
   *word_map_slot(&array_wrappers_by_caller, cpu_caller_frame(state).ip) = (UWord)callee;
}

const Callee* callees_array_wrapper_called_from(Addr ip)
{
   return (const Callee*)word_map_get(&array_wrappers_by_caller, ip);
}

void callees_add_wrapper(Addr start, SizeT size, const Callee* callee, Bool always_runs)
{
   Callee** lenient = (Callee**)word_map_slot(&lenient_by_callee, (UWord)callee);
   if (!*lenient) {
      *lenient = VG_(malloc)("memlab.callee", sizeof(Callee));
      **lenient = *callee;
      (*lenient)->family = FAMILY_ANY;
   }
   range_map_set(&wrappers, start, start + size, (UWord)*lenient);
   if (always_runs && callee->family == FAMILY_NEW_ARRAY)
      hooks_observe(start, note_array_caller, *lenient);
}

void callees_forget_wrappers(Addr start, Addr end)
{
   range_map_cut(&wrappers, start, end, NULL, NULL);
   word_map_remove_range(&array_wrappers_by_caller, start, end);
}

const Callee* callees_wrapper_at(Addr ip)
{
   const Range* wrapper = range_map_find(&wrappers, ip);
   return wrapper ? (const Callee*)wrapper->value : NULL;
}
