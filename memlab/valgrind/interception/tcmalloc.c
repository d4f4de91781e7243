// SPDX-License-Identifier: GPL-2.0-or-later
// tcmalloc's oddities: its start-up, which runs even while memlab stands in for it, and its central cache.
//
// Up to 2.15 it leaks a placeholder object, whatever the program does. In 2.16 and 2.17,
// MallocExtension::instance() calls tc_malloc until that has set the library up, so those calls must be real.

#include "interception/tcmalloc.h"

#include "capture/hooks.h"
#include "interception/heap_calls.h"
#include "platform/system.h"

// tcmalloc sets its cache up before it maps memory for the first block. It has some 90 size classes.
enum { MAX_LOOKS = 8, MIN_CLASSES = 32, MIN_CLASS_SIZE = 64 * sizeof(Addr) };

typedef VECTOR(Addr) Addresses;

static Range zeroed_data;
static UInt n_looks_left;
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
   zeroed_data.start = VG_(DebugInfo_get_bss_avma)(object);
   zeroed_data.end = zeroed_data.start + VG_(DebugInfo_get_bss_size)(object);
   n_looks_left = is_replaced ? 0 : MAX_LOOKS;
   if (!break_has_room)
      objects_for_each_function(object, keep_off_break, NULL);
   if (is_replaced)
      objects_for_each_function(object, let_start_up_run, NULL);
}

// A list's head is a span, whose third and fourth words point at the head itself while the list is empty.
static void find_empty_lists(Addr start, Addr end, void* context)
{
   Addresses* heads = context;
   UChar is_resident;
   for (Addr page = VG_PGROUNDDN(start); page < end; page += VKI_PAGE_SIZE) {
      if (system_residency(page, VKI_PAGE_SIZE, &is_resident) && !(is_resident & 1))
         continue;
      for (const Addr* link = (const Addr*)page; (Addr)link < page + VKI_PAGE_SIZE; link++)
         if ((Addr)(link + 2) <= end && link[0] == (Addr)(link - 2) && link[1] == link[0])
            vector_push(heads, link[0]);
   }
}

// The cache has no public name. It is an array by size class, whose elements begin with two lists.
void tcmalloc_look_for_cache(RangeMap* state)
{
   if (n_looks_left == 0)
      return;
   n_looks_left--;
   Addresses heads = {0};
   system_for_each_readable(zeroed_data.start, zeroed_data.end, find_empty_lists, &heads);
   for (SizeT first = 0; first + 2 < heads.count && n_looks_left > 0; first++) {
      Addr start = heads.items[first];
      SizeT size = heads.items[first + 2] - start;
      SizeT count = 1;
      while (first + 2 * count < heads.count && heads.items[first + 2 * count] == start + count * size)
         count++;
      if (size >= MIN_CLASS_SIZE && count >= MIN_CLASSES) {
         range_map_add(state, start, start + count * size);
         n_looks_left = 0;
      }
   }
   vector_free(&heads);
}

Bool tcmalloc_owns(const Site* site)
{
   return site->n_ips > 0 && range_map_find(&leaking_code, site->ips[0]);
}
