// SPDX-License-Identifier: GPL-2.0-or-later
// tcmalloc's own start-up, which still runs while memlab stands in for its allocator.
//
// Up to 2.15 it leaks a placeholder object, whatever the program does. In 2.16 and 2.17,
// MallocExtension::instance() calls tc_malloc until that has set the library up, so those calls must be real.

#include "capture/tcmalloc.h"

#include "capture/heap_calls.h"
#include "capture/hooks.h"
#include "support/range_map.h"

static RangeMap leaking_code;
static RangeMap waiting_code;
static Replacement usual_malloc;

// Compilers split functions into parts such as NAME.cold and NAME.part.0.
static Bool is_part_of(const FunctionSymbol* symbol, const HChar* function)
{
   SizeT length = VG_(strlen)(function);
   return VG_(strncmp)(symbol->name, function, length) == 0 &&
      (symbol->name[length] == '\0' || symbol->name[length] == '.');
}

static void note_leaking_code(const FunctionSymbol* symbol, void* context)
{
   if (is_part_of(symbol, "_ZN15MallocExtension8RegisterEPS_") || is_part_of(symbol, "_ZL10InitModulev"))
      range_map_add(&leaking_code, symbol->start, symbol->start + symbol->size);
}

static Addr malloc_unless_waited_for(GuestState* state, const void* entry)
{
   if (UNLIKELY(range_map_find(&waiting_code, cpu_caller_frame(state).ip)))
      return hooks_run_original(state);
   return usual_malloc(state, entry);
}

// tcmalloc then maps its memory. Its first request overflows Valgrind's brk segment, with a warning.
static Addr refuse_sbrk(GuestState* state, const void* data)
{
   return cpu_return(state, 0);
}

static void keep_off_break(const FunctionSymbol* symbol, void* context)
{
   if (VG_STREQ(symbol->name, "_ZN16SbrkSysAllocator5AllocEmPmm"))
      hooks_replace(symbol->start, refuse_sbrk, NULL);
}

static void let_start_up_run(const FunctionSymbol* symbol, void* context)
{
   if (is_part_of(symbol, "_ZN15MallocExtension8instanceEv")) {
      range_map_add(&waiting_code, symbol->start, symbol->start + symbol->size);
   } else if (VG_(strcmp)(symbol->name, "tc_malloc") == 0) {
      const EntryPoint* entry = entry_point_named("malloc");
      usual_malloc = heap_calls_replacement(entry);
      hooks_replace(symbol->start, malloc_unless_waited_for, entry);
   }
}

static void forget_waiting_code(Addr start, Addr end)
{
   range_map_cut(&waiting_code, start, end, NULL, NULL);
}

void tcmalloc_start(void)
{
   objects_subscribe(NULL, forget_waiting_code);
}

void tcmalloc_prepare(const DebugInfo* object, Bool is_replaced, Bool break_has_room)
{
   objects_for_each_function(object, note_leaking_code, NULL);
   if (!break_has_room)
      objects_for_each_function(object, keep_off_break, NULL);
   if (is_replaced)
      objects_for_each_function(object, let_start_up_run, NULL);
}

Bool tcmalloc_owns(const Site* site)
{
   return site->n_ips > 0 && range_map_find(&leaking_code, site->ips[0]);
}
