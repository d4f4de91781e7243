// SPDX-License-Identifier: GPL-2.0-or-later
// One general hook, which reads the arguments as the entry point describes them. Each hooked function gets a
// small one from a stock, which only tells the general one who was called.

#include "native/hooks/vendor_hooks.h"

#include <sys/auxv.h>

#include "native/hooks/arenas.h"
#include "native/hooks/calls.h"
#include "native/recording/event_queue.h"

// The index of an argument that the function does not have. That argument reads as 0.
enum { N_ARGUMENTS = 6, NO_ARGUMENT = N_ARGUMENTS };
enum { JEMALLOC_ZEROES = 0x40 };

typedef UWord Function(UWord, UWord, UWord, UWord, UWord, UWord);

typedef struct {
   Function* function;
   const EntryPoint* entry;
   Vendor vendor;
   UChar block, size, count, out, flags, extra, buffer;
   Bool may_throw;
} Hooked;

ALWAYS_INLINE UWord run(const Hooked* hooked, const UWord* given)
{
   return hooked->function(given[0], given[1], given[2], given[3], given[4], given[5]);
}

// An exception must not pass through a hook that has begun, and the new handler is the program's own code.
ALWAYS_INLINE UWord run_in_stay(const Hooked* hooked, const UWord* given)
{
   if (!hooked->may_throw)
      return run(hooked, given);
   hooks_leave();
   UWord result = run(hooked, given);
   stay_begin(stack_pointer());
   return result;
}

static SizeT requested_size(const Hooked* hooked, const UWord* given)
{
   SizeT size = given[hooked->size] * (hooked->count == NO_ARGUMENT ? 1 : given[hooked->count]);
   if (!(hooked->entry->flags & ENTRY_WHOLE_PAGES))
      return size;
   SizeT page_size = getauxval(AT_PAGESZ);
   return (size + page_size - 1) & -page_size;
}

static void* block_made(const Hooked* hooked, const UWord* given, UWord result)
{
   if (hooked->out != NO_ARGUMENT)
      return (Int)result == 0 ? *(void**)given[hooked->out] : NULL;
   return given[hooked->buffer] ? NULL : (void*)result;
}

static Bool is_zeroed(const Hooked* hooked, const UWord* given)
{
   return (hooked->entry->flags & ENTRY_ZEROES) || (given[hooked->flags] & JEMALLOC_ZEROES);
}

// While the thread was outside the hook, a fork or a stop may have come.
ALWAYS_INLINE void check_call(const Hooked* hooked, Call* call, UInt generation)
{
   if (hooked->may_throw && (!recording_is_on() || recorder.generation != generation))
      call->tally = NULL;
}

static NEVER_INLINE UWord allocate(const Hooked* hooked, const UWord* given, SizeT size, Addr caller)
{
   Call call;
   if (!call_begin(&call, hooked->entry->callee, size, caller))
      return run(hooked, given);
   UInt generation = recorder.generation;
   UWord result = run_in_stay(hooked, given);
   check_call(hooked, &call, generation);
   call_add_block(&call, block_made(hooked, given, result), size, is_zeroed(hooked, given) ? KEEP_ALL : 0);
   return (UWord)stay_end((void*)result);
}

// The size is known only afterwards, and so is whether --sample chooses the block.
static NEVER_INLINE UWord copy_string(const Hooked* hooked, const UWord* given, Addr caller)
{
   if (!stay_begin(stack_pointer()))
      return run(hooked, given);
   UWord result = run(hooked, given);
   HChar* text = block_made(hooked, given, result);
   SizeT size = text ? strlen(text) + 1 : 0;
   hooks_leave();
   Call call;
   if (!text || !call_begin(&call, hooked->entry->callee, size, caller))
      return result;
   call_add_block(&call, text, size, KEEP_ALL);
   return (UWord)stay_end((void*)result);
}

static NEVER_INLINE UWord resize(const Hooked* hooked, const UWord* given, SizeT size, Addr caller)
{
   const EntryPoint* entry = hooked->entry;
   void** place = (void**)given[hooked->out];
   void* old_start = place ? *place : (void*)given[hooked->block];
   Call call;
   if (!call_begin(&call, callee_of_resize(entry->callee, old_start), size, caller)) {
      if (entry->action == ACTION_RESIZE)
         call_remove_nested_block((Addr)old_start);
      return run(hooked, given);
   }
   OldBlock old = call_begin_resize(&call, old_start);
   Bool can_measure = old.block.site_plus_1 && !is_zeroed(hooked, given);
   SizeT kept = !old_start ? 0 : can_measure ? room_of(old, hooked->vendor.usable_size) : KEEP_ALL;
   if (!hooked->may_throw)
      event_queue_hold();
   UInt generation = recorder.generation;
   UWord result = run_in_stay(hooked, given);
   check_call(hooked, &call, generation);
   void* block = block_made(hooked, given, result);
   Bool is_gone = block != NULL;
   if (entry->action == ACTION_EXPAND_UP_TO) {
      is_gone = result >= size;
      block = old_start;
      size += is_gone ? MIN_OF(result - size, given[hooked->extra]) : 0;
   } else if (!block && entry->action == ACTION_RESIZE) {
      // A product that overflows to 0 is a failure, and keeps the block.
      is_gone = !given[hooked->size] || (hooked->count != NO_ARGUMENT && !given[hooked->count]) ||
         (entry->flags & ENTRY_FREES_ON_FAILURE);
   }
   if (is_gone)
      call_end_resize(&call, old, block, size, kept);
   else
      call_cancel_resize(old);
   event_queue_release();
   this_thread.is_resizing = False;
   return (UWord)stay_end((void*)result);
}

static NEVER_INLINE UWord release(const Hooked* hooked, const UWord* given)
{
   if (!stay_begin(stack_pointer())) {
      call_remove_nested_block(given[0]);
      return run(hooked, given);
   }
   call_remove_block(given[0]);
   return (UWord)stay_end((void*)run(hooked, given));
}

static NEVER_INLINE UWord control(const Hooked* hooked, const UWord* given)
{
   if (!recording_is_on() || !stay_begin(stack_pointer()))
      return run(hooked, given);
   DoomedBlocks doomed = arenas_before_call(&hooked->vendor, hooked->entry, given);
   // Other commands may take long, or start a thread.
   if (doomed.blocks.count == 0) {
      hooks_leave();
      return run(hooked, given);
   }
   UWord result = run(hooked, given);
   arenas_after_call(&doomed, hooked->entry, result);
   this_thread.went_deep = True;
   return (UWord)stay_end((void*)result);
}

static NEVER_INLINE UWord any_call(const Hooked* hooked, UWord* given, Addr caller)
{
   UWord result;
   switch (hooked->entry->action) {
   case ACTION_FREE:
      result = sampling_skips_free((void*)given[0]) ? run(hooked, given) : release(hooked, given);
      break;
   case ACTION_ALLOCATE: {
      SizeT size = requested_size(hooked, given);
      result = sampling_skips(size) ? run(hooked, given) : allocate(hooked, given, size, caller);
      break;
   }
   case ACTION_COPY_STRING:
      result = copy_string(hooked, given, caller);
      break;
   case ACTION_CONTROL:
      result = control(hooked, given);
      break;
   default:
      result = resize(hooked, given, requested_size(hooked, given), caller);
   }
   for (UInt i = 0; i < N_ARGUMENTS; i++)
      ((volatile UWord*)given)[i] = 0;
   return result;
}

enum { N_STOCK = 320 };

static Hooked all_hooked[N_STOCK];
static UInt n_hooked;

#define DEFINE_HOOK(number)                                                                                \
   static UWord hook_##number(UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)                        \
   {                                                                                                       \
      return any_call(&all_hooked[0##number], (UWord[N_ARGUMENTS + 1]){a, b, c, d, e, f}, RETURN_ADDRESS); \
   }
#define LIST_HOOK(number) hook_##number,

#define FOR_STOCK(X) FOR_64(X, 0) FOR_64(X, 1) FOR_64(X, 2) FOR_64(X, 3) FOR_64(X, 4)

FOR_STOCK(DEFINE_HOOK)
static Function* const stock[N_STOCK] = {FOR_STOCK(LIST_HOOK)};

static void* first_of(const DynamicObject* object, const HChar* const* names)
{
   for (; *names; names++) {
      const DynamicSymbol* symbol = dynamic_find(object, *names);
      if (symbol)
         return dynamic_address(object, symbol);
   }
   return NULL;
}

#define FIRST_OF(object, ...) first_of(object, (const HChar* const[]){__VA_ARGS__, NULL})

Bool vendor_recognize(const DynamicObject* object, Vendor* vendor)
{
   if (!FIRST_OF(object, "mallocx", "je_mallocx", "_rjem_mallocx", "tc_malloc", "mi_malloc"))
      return False;
   vendor->usable_size = FIRST_OF(object, "tc_malloc_size", "mi_usable_size", "je_malloc_usable_size",
      "_rjem_malloc_usable_size", "malloc_usable_size");
   vendor->visit_heap = FIRST_OF(object, "mi_heap_visit_blocks");
   vendor->name_to_mib =
      FIRST_OF(object, "mallctlnametomib", "je_mallctlnametomib", "_rjem_mallctlnametomib");
   vendor->control_by_mib = FIRST_OF(object, "mallctlbymib", "je_mallctlbymib", "_rjem_mallctlbymib");
   vendor->serves_malloc = FIRST_OF(object, "malloc") == (void*)real.malloc;
   return True;
}

static UChar index_of(const EntryPoint* entry, const HChar* letters)
{
   SizeT index = strcspn(entry->arguments, letters);
   return entry->arguments[index] ? index : NO_ARGUMENT;
}

static Bool needs_hook(const Vendor* vendor, const EntryPoint* entry)
{
   if (entry->action == ACTION_CONTROL)
      return arenas_may_end_in(vendor, entry);
   return entry->action != ACTION_MEASURE && entry->action != ACTION_ROUND_SIZE &&
      entry->action != ACTION_REPORT;
}

void* vendor_hook_for(const Vendor* vendor, const EntryPoint* entry, void* function)
{
   for (UInt i = 0; i < n_hooked; i++)
      if (all_hooked[i].entry == entry && all_hooked[i].function == (Function*)function)
         return (void*)stock[i];
   if (!needs_hook(vendor, entry) || n_hooked == N_STOCK)
      return NULL;
   Family family = entry->callee->family;
   all_hooked[n_hooked] = (Hooked){(Function*)function, entry, *vendor, .block = index_of(entry, "p"),
      .size = index_of(entry, "s"), .count = index_of(entry, "c"), .out = index_of(entry, "oP"),
      .flags = index_of(entry, "j"), .extra = index_of(entry, "x"), .buffer = index_of(entry, "r"),
      .may_throw = family == FAMILY_NEW || family == FAMILY_NEW_ARRAY || strstr(entry->symbol, "mi_new")};
   return (void*)stock[n_hooked++];
}
