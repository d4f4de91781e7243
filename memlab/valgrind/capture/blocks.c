// SPDX-License-Identifier: GPL-2.0-or-later
// The life of a heap block.

#include "capture/blocks.h"

#include "platform/system.h"

#include "pub_tool_options.h"
#include "pub_tool_replacemalloc.h"

// A realloc moves its block, as in memcheck, so that a stale copy of the old pointer holds nothing. Only a
// large block that has moved this often may stay, or growing it in small steps would take quadratic time.
enum { MOVES_BEFORE_STAYING = 16 };

Heap freeing_stacks;
void (*blocks_before_release)(void);

void blocks_start(void)
{
   SizeT gap = MAX_OF(VG_(clo_redzone_size), (Int)sizeof(Addr));
   allocator_start(
      SET_HAS(options.remedies, REMEDY_GAPS) ? gap : 0, SET_HAS(options.remedies, REMEDY_CLEAR_BLOCKS));
   quarantine_configure(options.freelist_volume, options.freelist_big_blocks);
}

Bool blocks_record_free_stacks(void)
{
   return VG_(clo_xtree_memory) == Vg_XTMemory_Full ||
      (options.keep_stacktraces != KEEP_ALLOC && options.keep_stacktraces != KEEP_NONE);
}

Bool blocks_are_plain(void)
{
   return options.malloc_fill == NO_FILL && options.free_fill == NO_FILL && allocator.clears &&
      VG_(clo_alignment) <= SLOT_STEP && !blocks_record_free_stacks() && !blocks_before_release;
}

static Addr take_memory(const BlockRequest* request, const Site* site, Bool wants_room)
{
   Addr start;
   do {
      if (request->alignment > SLOT_STEP)
         start = allocator_take_aligned(request->size, request->alignment, site->id);
      else
         start = wants_room ? allocator_take_roomy(request->size, site->id)
                            : allocator_take(request->size, site->id);
   } while (!start && quarantine_release_all());
   return start;
}

static void fill_new_part(Addr start, SizeT from, const BlockRequest* request)
{
   if (from >= request->size)
      return;
   if (request->zeroes && !allocator.clears)
      cpu_fill(start + from, 0, request->size - from);
   else if (!request->zeroes && options.malloc_fill != NO_FILL)
      cpu_fill(start + from, options.malloc_fill, request->size - from);
}

Addr blocks_allocate(const BlockRequest* request, Site* site)
{
   Addr start = take_memory(request, site, False);
   if (start) {
      fill_new_part(start, 0, request);
      BlockAccount account = block_account(site, start, request->size);
      heap_add_block(&ledger, &account);
   }
   return start;
}

// The block's entry in the accounts, which the caller is about to close.
static BlockAccount closing_account(const Slot* slot)
{
   BlockAccount account =
      block_account(ledger.sites.items[slot->record->site], slot->start, slot_block_size(slot));
   account.lent = pools_cancel_loan(slot->start);
   return account;
}

static void forget_contents(const Slot* slot)
{
   if (!block_needs_care(slot))
      return;
   const Run* run = &slot->slab->run;
   Addr end = run->kind == RUN_LARGE ? run->start + run->length : slot->start + slot->slab->slot_size;
   hidden_forget_block(slot->start, end);
   stacks_forget(slot->start, end);
}

Site* blocks_charge_free(const Callee* callee, UnwindRegs caller, SizeT size)
{
   if (!blocks_record_free_stacks())
      return NULL;
   Site* site = site_of_stack_checked(&freeing_stacks, callee, caller);
   site->freed_here.bytes += size;
   site->freed_here.blocks++;
   return site;
}

static void retire_memory(const Slot* slot, const Callee* callee, UnwindRegs caller)
{
   SizeT size = slot_block_size(slot);
   if (options.free_fill != NO_FILL)
      cpu_fill(slot->start, options.free_fill, size);
   const Site* site = blocks_charge_free(callee, caller, size);
   quarantine_hold(slot, size, site ? (UWord)site : caller.ip);
}

void blocks_free(const Slot* slot, const Callee* callee, UnwindRegs caller)
{
   if (blocks_before_release)
      blocks_before_release();
   BlockAccount account = closing_account(slot);
   heap_remove_block(&ledger, &account);
   forget_contents(slot);
   retire_memory(slot, callee, caller);
}

void blocks_disown(const Slot* slot, const Callee* callee, UnwindRegs caller)
{
   if (blocks_before_release)
      blocks_before_release();
   BlockAccount account = closing_account(slot);
   heap_remove_block(&ledger, &account);
   const Site* site = blocks_charge_free(callee, caller, account.size);
   quarantine_set_aside(slot, site ? (UWord)site : caller.ip);
}

static Bool has_records_inside(const Run* run)
{
   Addr end = run->start + run->length;
   return range_map_overlaps(&tampered_memory, run->start, end) ||
      range_map_overlaps(&inaccessible_memory, run->start, end) || stacks_overlap(run->start, end);
}

static void copy_part(Addr start, Addr end, void* distance)
{
   cpu_copy(start + *(const Addr*)distance, start, end - start);
}

void blocks_copy_readable(Addr to, Addr from, SizeT size)
{
   system_for_each_readable(from, from + size, copy_part, &(Addr){to - from});
}

// glibc resizes a big block by moving its pages, so a guard page in it does not fault. Our copy must not
// fault either.
static void copy_contents(Addr to, Addr from, SizeT size)
{
   if (range_map_overlaps(&tampered_memory, from, from + size))
      blocks_copy_readable(to, from, size);
   else
      cpu_copy(to, from, size);
}

static Bool resize_without_moving(const Slot* slot, const BlockRequest* request)
{
   return slot->slab->n_moves >= MOVES_BEFORE_STAYING && request->size >= slot->slab->run.length / 2 &&
      slot->start % request->alignment == 0 && !has_records_inside(&slot->slab->run) &&
      allocator_resize_in_place(slot, request->size);
}

Addr blocks_resize(const Slot* slot, const BlockRequest* request, Site* site, UnwindRegs caller)
{
   if (blocks_before_release)
      blocks_before_release();
   // As in massif, a block from an --ignore-fn stays ignored.
   if (ledger.sites.items[slot->record->site]->is_ignored) {
      site = site_ignored_twin(site);
      site->is_ignored = True;
   }
   SizeT old_size = slot_block_size(slot);
   UInt n_moves = slot->slab->n_moves + 1;
   Bool is_large = request->size > allocator.small_size;
   Addr start = resize_without_moving(slot, request)
      ? slot->start
      : take_memory(request, site, is_large && n_moves >= MOVES_BEFORE_STAYING);
   if (!start)
      return 0;

   BlockAccount old = closing_account(slot);
   old.size = old_size;
   old.extra = heap_overhead(old.site->heap, old_size);
   BlockAccount replacement = block_account(site, start, request->size);
   heap_replace_block(&ledger, &old, &replacement);
   fill_new_part(start, old_size, request);

   if (start == slot->start) {
      slot->record->site = site->id;
      blocks_charge_free(site->callee, caller, old_size);
      return start;
   }
   copy_contents(start, slot->start, MIN_OF(old_size, request->size));
   forget_contents(slot);
   if (is_large)
      ((Slab*)regions_run_at(start))->n_moves = n_moves;
   retire_memory(slot, site->callee, caller);
   return start;
}

Bool blocks_resize_in_place(const Slot* slot, SizeT size)
{
   Site* site = ledger.sites.items[slot->record->site];
   SizeT old_size = slot_block_size(slot);
   if (!allocator_resize_in_place(slot, size))
      return False;
   Long extra = (Long)heap_overhead(site->heap, size) - (Long)heap_overhead(site->heap, old_size);
   heap_adjust(&ledger, site, (Long)size - (Long)old_size + (Long)pools_cancel_loan(slot->start), 0, extra);
   return True;
}
