// SPDX-License-Identifier: GPL-2.0-or-later
// What happens when the program calls an allocator function.
//
// The commonest calls have a short path of their own. Anything unusual about one sends it on to the general
// path, which reads the arguments as the entry point describes them.

#include "interception/heap_calls.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "capture/stacks.h"
#include "capture/stale_slots.h"
#include "capture/string_functions.h"
#include "capture/ticks.h"
#include "errors/errors.h"
#include "interception/interception.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_replacemalloc.h"

#define IMPOSSIBLE_SIZE (~(SizeT)0 - VKI_MAX_PAGE_SIZE)

typedef struct {
   GuestState* state;
   const EntryPoint* entry;
   Addr block;
   Addr out;
   Addr text;
   SizeT max_length;
   BlockRequest request;
   Bool has_bad_alignment;
} HeapCall;

static void set_alignment(HeapCall* call, SizeT alignment)
{
   call->has_bad_alignment = alignment == 0 || (alignment & (alignment - 1)) != 0;
   while (call->request.alignment < alignment && call->request.alignment <= ~(SizeT)0 / 2)
      call->request.alignment *= 2;
}

static HeapCall read_call(GuestState* state, const EntryPoint* entry)
{
   HeapCall call = {state, entry, .max_length = ~(SizeT)0,
      .request = {.size = 1, .alignment = VG_(clo_alignment), .zeroes = entry->flags & ENTRY_ZEROES}};
   for (UInt i = 0; entry->arguments[i]; i++) {
      UWord value = *cpu_argument(state, i);
      switch (entry->arguments[i]) {
      case 'p':
         call.block = value;
         break;
      case 'c':
      case 's':
         if (__builtin_mul_overflow(call.request.size, value, &call.request.size))
            call.request.size = IMPOSSIBLE_SIZE;
         break;
      case 'a':
         set_alignment(&call, value);
         break;
      case 'o':
         call.out = value;
         break;
      case 't':
         call.text = value;
         break;
      case 'n':
         call.max_length = value;
         break;
      default:
         break;
      }
   }
   if (entry->flags & ENTRY_PAGE_ALIGNED)
      set_alignment(&call, VKI_PAGE_SIZE);
   if ((entry->flags & ENTRY_WHOLE_PAGES) && call.request.size < IMPOSSIBLE_SIZE)
      call.request.size = VG_PGROUNDUP(call.request.size);
   return call;
}

static Addr finish(const HeapCall* call, UWord result)
{
   if (UNLIKELY(VG_(clo_trace_malloc))) {
      VG_(dmsg)("%s(", call->entry->symbol);
      for (UInt i = 0; call->entry->arguments[i]; i++) {
         Bool is_address = VG_(strchr)("pot", call->entry->arguments[i]) != NULL;
         VG_(dmsg)(is_address ? "%s0x%lX" : "%s%lu", i ? "," : "", *cpu_argument(call->state, i));
      }
      VG_(dmsg)(call->entry->action == ACTION_FREE ? ")\n" : ") = 0x%lX\n", result);
   }
   return cpu_return(call->state, result);
}

// The real function is asked for more than it can give. It then fails in its own way, with its own errno.
static Addr fail(const HeapCall* call)
{
   const HChar* arguments = call->entry->arguments;
   for (UInt i = 0; arguments[i] && !(call->entry->flags & ENTRY_THROWS); i++) {
      if (arguments[i] == 'p')
         *cpu_argument(call->state, i) = 0;
      else if (arguments[i] == 's')
         *cpu_argument(call->state, i) = IMPOSSIBLE_SIZE;
      else if (arguments[i] == 'c')
         *cpu_argument(call->state, i) = 1;
   }
   return hooks_run_original(call->state);
}

static Site* site_of(const HeapCall* call, const Callee* callee)
{
   return site_of_stack_checked(&ledger.main_heap, callee, cpu_caller_frame(call->state));
}

static Addr allocate_through_pointer(const HeapCall* call)
{
   if (call->has_bad_alignment || *cpu_argument(call->state, 1) < sizeof(Addr))
      return finish(call, VKI_EINVAL);
   // Let the real function take the fault.
   if (!call->out || !system_is_writable(call->out, sizeof(Addr)))
      return hooks_run_original(call->state);
   Addr block = blocks_allocate(&call->request, site_of(call, call->entry->callee));
   if (!block)
      return finish(call, VKI_ENOMEM);
   *(Addr*)call->out = block;
   stale_slots_note_write(call->out, sizeof(Addr), cpu_current_frame(call->state).sp);
   return finish(call, 0);
}

static Addr allocate(const HeapCall* call, const Callee* callee)
{
   if (call->entry->arguments[0] == 'o')
      return allocate_through_pointer(call);
   if (call->has_bad_alignment && (call->entry->flags & ENTRY_STRICT_ALIGNMENT))
      return fail(call);
   Addr block = blocks_allocate(&call->request, site_of(call, callee));
   return block ? finish(call, block) : fail(call);
}

// A vendor's start-up code may allocate for real, and must get those blocks back.
static Bool may_be_vendors_block(Addr address)
{
   const NSegment* segment = interception.stands_in_for_vendor ? VG_(am_find_nsegment)(address) : NULL;
   return segment && segment->kind == SkAnonC && segment->hasW && !range_map_find(regions_all(), address) &&
      !stacks_is_on_any_stack(address) && VG_(DebugInfo_sect_kind)(NULL, address) == Vg_SectUnknown;
}

static void check_family(const HeapCall* call, const Site* site)
{
   if (site->family != call->entry->callee->family && site->family != FAMILY_ANY &&
      interception.families_are_known)
      errors_report_in_call(call->state, call->entry->callee, ERROR_MISMATCHED_FREE, call->block);
}

// The call names something that is not a live block.
static Addr refuse_block(const HeapCall* call)
{
   if (may_be_vendors_block(call->block))
      return hooks_run_original(call->state);
   if (call->entry->action == ACTION_MEASURE)
      return finish(call, 0);
   errors_report_in_call(call->state, call->entry->callee, ERROR_INVALID_FREE, call->block);
   usage_correction.n_frees++;
   if (call->entry->action == ACTION_FREE) {
      quarantine_take_back(call->block);
   } else if (call->request.size > 0) {
      usage_correction.allocated.bytes += call->request.size;
      usage_correction.allocated.blocks++;
   }
   return finish(call, 0);
}

// As in memcheck, a malloc-like block will do for a heap block, and a mismatch is reported.
static Addr act_on_custom_block(const HeapCall* call, CustomBlock* custom)
{
   if (call->entry->action == ACTION_MEASURE)
      return finish(call, custom->size);
   check_family(call, custom->site);
   Addr copy = 0;
   if (call->entry->action == ACTION_RESIZE && call->request.size > 0) {
      copy = blocks_allocate(&call->request, site_of(call, call->entry->callee));
      if (!copy)
         return fail(call);
      blocks_copy_readable(copy, custom->start, MIN_OF(custom->size, call->request.size));
   }
   blocks_charge_free(call->entry->callee, cpu_caller_frame(call->state), custom->size);
   pool_free_block(custom, 0);
   return finish(call, copy);
}

static void release(const HeapCall* call, const Slot* slot)
{
   blocks_free(slot, call->entry->callee, cpu_caller_frame(call->state));
}

static Addr resize(HeapCall* call, const Slot* slot)
{
#ifdef HAVE_REALLOC_ZERO_OPTION
   // Memcheck and massif keep one byte.
   if (call->request.size == 0 && !VG_(clo_realloc_zero_bytes_frees))
      call->request.size = 1;
#endif
   if (call->request.size == 0 && !interception.realloc_keeps_empty) {
      release(call, slot);
      return finish(call, 0);
   }
   Site* site = site_of(call, call->entry->callee);
   Addr block = blocks_resize(slot, &call->request, site, cpu_caller_frame(call->state));
   if (block)
      return finish(call, block);
   if (call->entry->flags & ENTRY_FREES_ON_FAILURE)
      release(call, slot);
   return fail(call);
}

static Addr act_on_block(HeapCall* call)
{
   Slot slot;
   Bool is_heap_block = allocator_block_at(call->block, &slot);
   CustomBlock* custom =
      !is_heap_block || pools_n_on_heap_blocks ? pool_find_block(&malloclike_pool, call->block) : NULL;
   if (custom)
      return act_on_custom_block(call, custom);
   if (!is_heap_block) {
      if (call->block)
         return refuse_block(call);
      if (call->entry->action == ACTION_RESIZE)
         return allocate(call, callee_for_fresh_realloc(call->entry->callee));
      return finish(call, 0);
   }
   if (call->entry->action == ACTION_MEASURE)
      return finish(call, slot_block_size(&slot));

   check_family(call, ledger.sites.items[slot.record->site]);
   if (call->entry->action == ACTION_RESIZE)
      return resize(call, &slot);
   release(call, &slot);
   return finish(call, 0);
}

static Addr copy_string(HeapCall* call)
{
   if (!call->text)
      return hooks_run_original(call->state);
   SizeT length = 0;
   for (; length < call->max_length; length++) {
      Addr at = call->text + length;
      if ((length == 0 || VG_IS_PAGE_ALIGNED(at)) && !system_is_readable(at, 1))
         return hooks_run_original(call->state);
      if (*(const HChar*)at == '\0')
         break;
   }
   string_functions_note_read(call->text, length + (length < call->max_length));
   call->request.size = length + 1;
   Addr copy = blocks_allocate(&call->request, site_of(call, call->entry->callee));
   if (copy) {
      cpu_copy(copy, call->text, length);
      ((HChar*)copy)[length] = '\0';
   }
   return finish(call, copy);
}

static NEVER_INLINE Addr any_call(GuestState* state, const void* data)
{
   ticks_read(state);
   HeapCall call = read_call(state, data);
   switch (call.entry->action) {
   case ACTION_ALLOCATE:
      return allocate(&call, call.entry->callee);
   case ACTION_COPY_STRING:
      return copy_string(&call);
   default:
      return act_on_block(&call);
   }
}

ALWAYS_INLINE Addr allocate_quickly(
   GuestState* state, const EntryPoint* entry, const Callee* callee, SizeT size)
{
   ticks_read(state);
   Addr block =
      blocks_allocate_plain(size, site_of_stack(&ledger.main_heap, callee, cpu_caller_frame(state)));
   return LIKELY(block) ? cpu_return(state, block) : any_call(state, entry);
}

static Addr quick_malloc(GuestState* state, const void* data)
{
   const EntryPoint* entry = data;
   return allocate_quickly(state, entry, entry->callee, *cpu_argument(state, 0));
}

static Addr quick_calloc(GuestState* state, const void* data)
{
   const EntryPoint* entry = data;
   SizeT size;
   if (UNLIKELY(__builtin_mul_overflow(*cpu_argument(state, 0), *cpu_argument(state, 1), &size)))
      return any_call(state, entry);
   return allocate_quickly(state, entry, entry->callee, size);
}

static Addr quick_realloc(GuestState* state, const void* data)
{
   const EntryPoint* entry = data;
   if (*cpu_argument(state, 0))
      return any_call(state, entry);
   return allocate_quickly(state, entry, callee_for_fresh_realloc(entry->callee), *cpu_argument(state, 1));
}

static Addr quick_free(GuestState* state, const void* data)
{
   const EntryPoint* entry = data;
   Addr block = *cpu_argument(state, 0);
   Slot slot;
   if (!block)
      return cpu_return(state, 0);
   if (UNLIKELY(!allocator_block_at(block, &slot) || block_needs_care(&slot)))
      return any_call(state, entry);
   Site* site = ledger.sites.items[slot.record->site];
   if (UNLIKELY(site->family != entry->callee->family) && site->family != FAMILY_ANY)
      return any_call(state, entry);
   ticks_read(state);
   blocks_free_plain(&slot, site, cpu_caller_frame(state).ip);
   return cpu_return(state, 0);
}

static Bool has_shape(const EntryPoint* entry, Action action, const HChar* arguments)
{
   return entry->action == action &&
      VG_(strcmp)(entry->arguments, arguments) == 0 && !(entry->flags & ENTRY_PAGE_ALIGNED);
}

Replacement heap_calls_replacement(const EntryPoint* entry)
{
   if (!blocks_are_plain() || VG_(clo_trace_malloc) || options.check_unwind)
      return any_call;
   if (has_shape(entry, ACTION_ALLOCATE, "s"))
      return quick_malloc;
   if (has_shape(entry, ACTION_ALLOCATE, "cs"))
      return quick_calloc;
   if (has_shape(entry, ACTION_RESIZE, "ps"))
      return quick_realloc;
   if (has_shape(entry, ACTION_FREE, "p"))
      return quick_free;
   return any_call;
}
