// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the program's allocator, and puts the hooks in its place.
//
// The library exports only what every glibc has. Exporting mallocx or operator new would make a program that
// looks for them believe in an allocator that it lacks, and would override the operators of a plugin. So for
// those, the symbol in the defining library is pointed at our hook, and so is each word that the loader has
// already bound to it. Later bindings and dlsym then find the hook by themselves.

#include "native/hooks/hooks.h"

#include "image/runtime/command_line.h"
#include "native/hooks/calls.h"
#include "native/hooks/linked_in.h"
#include "native/hooks/vendor_hooks.h"

static void free_at_first(void* block)
{
   hooks_start();
   hook_free(block);
}

RealAllocator real = {.free = free_at_first};

static const HChar* unseen_allocator;

typedef struct {
   Hook hook;
   DynamicObject object;
   DynamicSymbol* symbol;
} Redirection;

static VECTOR(Redirection) redirections;

const HChar* hooks_unseen_allocator(void)
{
   return unseen_allocator;
}

void* hooks_find_real(const HChar* symbol)
{
   DynamicObject object;
   const DynamicSymbol* found = dynamic_find_first(symbol, True, &object);
   found = found ? found : dynamic_find_first(symbol, False, &object);
   return found ? dynamic_address(&object, found) : NULL;
}

static void bind_malloc(Bool is_attached)
{
   DynamicObject object;
   for (const FixedHook* row = malloc_hooks; row->symbol; row++) {
      const DynamicSymbol* symbol = dynamic_find_first(row->symbol, !is_attached, &object);
      symbol = symbol ? symbol : dynamic_find_first(row->symbol, False, &object);
      *row->real = symbol ? dynamic_address(&object, symbol) : NULL;
   }
   DynamicObject first;
   dynamic_find_first("malloc", False, &first);
   if (is_attached || !dynamic_find_first("malloc", True, &object))
      object = first;
   if (dynamic_is_executable(&first))
      unseen_allocator = "the program has its own malloc linked in, which the native recorder cannot see";
   else if (object.record != first.record)
      unseen_allocator =
         "another library's malloc comes before memlab's: put libmemlab.so first in LD_PRELOAD";
   const DynamicSymbol* measure = dynamic_find(&object, "malloc_usable_size");
   real.malloc_usable_size = measure ? dynamic_address(&object, measure) : NULL;
   real.is_glibc = dynamic_find(&object, "gnu_get_libc_version") != NULL;
}

static void add_redirection(const DynamicObject* object, DynamicSymbol* symbol, void* hook)
{
   Hook row = {object->names + symbol->st_name, hook, dynamic_address(object, symbol)};
   vector_push(&redirections, (Redirection){row, *object, symbol});
}

// The runtime's operators call each other. So if the program replaces any, they must all run for real, and
// malloc's hook records their blocks.
static void find_runtime_operators(void)
{
   DynamicObject runtime;
   Vendor vendor;
   if (!dynamic_find_first(operator_hooks[0].symbol, False, &runtime) || dynamic_is_executable(&runtime) ||
      !dynamic_find(&runtime, "__cxa_allocate_exception") || vendor_recognize(&runtime, &vendor))
      return;
   for (const FixedHook* row = operator_hooks; row->symbol; row++) {
      DynamicObject object;
      if (dynamic_find_first(row->symbol, False, &object) && object.record != runtime.record)
         return;
   }
   for (const FixedHook* row = operator_hooks; row->symbol; row++) {
      DynamicSymbol* symbol = dynamic_find(&runtime, row->symbol);
      if (symbol) {
         *row->real = dynamic_address(&runtime, symbol);
         add_redirection(&runtime, symbol, row->hook);
      }
   }
}

static Bool is_exported(const HChar* name)
{
   for (const FixedHook* row = malloc_hooks; row->symbol; row++)
      if (strcmp(row->symbol, name) == 0)
         return True;
   return False;
}

// Glibc's own extra functions are hooked as a vendor's are.
static void find_sized_frees(const DynamicObject* object)
{
   static const HChar* const names[] = {"free_sized", "free_aligned_sized"};
   for (UInt i = 0; i < COUNT_OF(names); i++) {
      DynamicSymbol* symbol = dynamic_find(object, names[i]);
      if (symbol && dynamic_find(object, "gnu_get_libc_version"))
         add_redirection(object, symbol, (void*)hook_free);
   }
}

static void find_vendors_functions(const DynamicObject* object, const Vendor* vendor)
{
   for (UInt i = 0, count = dynamic_count_symbols(object); i < count; i++) {
      DynamicSymbol* symbol = &object->symbols[i];
      const HChar* name = object->names + symbol->st_name;
      const EntryPoint* entry = dynamic_defines_function(symbol) ? entry_point_named(name) : NULL;
      void* hook =
         entry && !is_exported(name) ? vendor_hook_for(vendor, entry, dynamic_address(object, symbol)) : NULL;
      if (hook)
         add_redirection(object, symbol, hook);
   }
}

static void find_mapping_functions(void)
{
   for (const FixedHook* row = mapping_hooks; row->symbol; row++) {
      DynamicObject object;
      DynamicSymbol* symbol = dynamic_find_first(row->symbol, True, &object);
      if (symbol) {
         *row->real = dynamic_address(&object, symbol);
         add_redirection(&object, symbol, row->hook);
      }
   }
}

static void find_allocators(Bool is_attached)
{
   recorder.leave_hook = hooks_leave;
   unseen_allocator = NULL;
   redirections.count = vendors_code.count = 0;
   bind_malloc(is_attached);
   real.is_bound = True;
   find_runtime_operators();
   Vendor vendor;
   for (DynamicObject object = {0}; dynamic_next(&object);) {
      if (!vendor_recognize(&object, &vendor)) {
         find_sized_frees(&object);
      } else if (dynamic_is_executable(&object)) {
         unseen_allocator = "the program has an allocator linked in, which the native recorder cannot see";
      } else {
         Range code;
         dynamic_code_range(&object, &code.start, &code.end);
         vector_push(&vendors_code, code);
         real.is_glibc = False;
         find_vendors_functions(&object, &vendor);
      }
   }
   // If a library has jemalloc, the executable only imports those names.
   if (!unseen_allocator && vendors_code.count == 0 && executable_has_prefixed_jemalloc())
      unseen_allocator = "the program has jemalloc linked in, which the native recorder cannot see";
   block_map.least_reach = real.is_glibc ? 4 * sizeof(Addr) : 1;
   real.least_room = real.is_glibc ? 3 * sizeof(Addr) : 0;
   clearing_start();
}

static void redirect_slot(const DynamicObject* object, const DynamicSymbol* symbol, Addr* slot, void* context)
{
   const Range* functions = context;
   if (ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT || *slot < functions->start || *slot > functions->end)
      return;
   vector_for_each (redirection, &redirections)
      if (*slot == (Addr)redirection->hook.real &&
         strcmp(object->names + symbol->st_name, redirection->hook.symbol) == 0)
         dynamic_write(object, slot, (Addr)redirection->hook.hook);
}

// Where one of a vendor's functions calls another, the block must not get a second chance to be recorded. Its
// uses of `new` and its frees are like anybody's.
static void redirect_vendors_slot(
   const DynamicObject* object, const DynamicSymbol* symbol, Addr* slot, void* context)
{
   const EntryPoint* entry =
      dynamic_defines_function(symbol) ? entry_point_named(object->names + symbol->st_name) : NULL;
   if (entry && entry->action != ACTION_FREE && !entry_point_is_operator(entry))
      dynamic_write(object, slot, (Addr)dynamic_address(object, symbol));
   else
      redirect_slot(object, symbol, slot, context);
}

static Bool point_symbol_at(const DynamicObject* object, DynamicSymbol* symbol, void* hook)
{
   return ELF32_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC &&
      dynamic_write(object, (Addr*)&symbol->st_value, (Addr)hook - object->bias);
}

// Python's ctypes and RTLD_DEEPBIND look in libc itself, and a block that they freed unseen would seem lost.
// A library that wraps malloc must still find the real one, so this is only for glibc's alone.
static void redirect_glibcs_symbols(void)
{
   DynamicObject libc;
   if (!real.is_glibc || unseen_allocator || !dynamic_find_first("malloc", True, &libc))
      return;
   for (const FixedHook* row = malloc_hooks; row->symbol; row++) {
      DynamicSymbol* symbol = dynamic_find(&libc, row->symbol);
      if (!symbol || dynamic_address(&libc, symbol) != *row->real)
         return;
   }
   for (const FixedHook* row = malloc_hooks; row->symbol; row++)
      point_symbol_at(&libc, dynamic_find(&libc, row->symbol), row->hook);
}

static void redirect(void)
{
   Range functions = {~(Addr)0, 0};
   vector_for_each (redirection, &redirections) {
      functions.start = MIN_OF(functions.start, (Addr)redirection->hook.real);
      functions.end = MAX_OF(functions.end, (Addr)redirection->hook.real);
   }
   Vendor vendor;
   for (DynamicObject object = {0}; redirections.count > 0 && dynamic_next(&object);) {
      Bool is_vendor = !dynamic_is_executable(&object) && vendor_recognize(&object, &vendor);
      dynamic_visit_slots(&object, is_vendor ? redirect_vendors_slot : redirect_slot, &functions);
   }
   vector_for_each (redirection, &redirections) {
      // The runtime's operators still come to malloc's hook.
      if (!point_symbol_at(&redirection->object, redirection->symbol, redirection->hook.hook) &&
         vendor_recognize(&redirection->object, &vendor))
         recorder.gap = "the system does not let memlab hook the allocator's own functions";
   }
   redirect_glibcs_symbols();
}

void hooks_start(void)
{
   if (real.is_bound)
      return;
   Bool is_outermost = stay_begin(stack_pointer());
   find_allocators(False);
   hooks_on_first_call();
   if (recording_is_on() && native_options.tracks_mmap)
      find_mapping_functions();
   if (recording_is_on())
      redirect();
   vector_free(&redirections);
   if (is_outermost)
      hooks_leave();
}

const Hooks* hooks_for_attaching(void)
{
   static Hooks hooks;
   find_allocators(True);
   hooks.count = 0;
   for (const FixedHook* row = malloc_hooks; row->symbol; row++)
      if (*row->real)
         vector_push(&hooks, (Hook){row->symbol, row->hook, *row->real});
   vector_for_each (redirection, &redirections)
      vector_push(&hooks, redirection->hook);
   return &hooks;
}
