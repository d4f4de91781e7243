// SPDX-License-Identifier: GPL-2.0-or-later
// The life of a heap block: its memory from the allocator and its entry in the accounts, together.

#pragma once

#include "capture/site_lookup.h"
#include "capture/stacks.h"
#include "heap/hidden.h"
#include "heap/pools.h"
#include "heap/quarantine.h"

typedef struct {
   SizeT size;
   SizeT alignment;
   Bool zeroes;
} BlockRequest;

// The sites of the stacks that freed blocks, when those are recorded.
extern Heap freeing_stacks;

// If a feature sets this when it starts, it is called before each free or realloc, while a search is safe.
extern void (*blocks_before_release)(void);

void blocks_start(void);

// True if no option asks for more than the two _plain functions do.
Bool blocks_are_plain(void);

// Whether some other record may refer to the inside of the block.
ALWAYS_INLINE Bool block_needs_care(const Slot* slot)
{
   ULong n_records =
      inaccessible_memory.count | tampered_memory.count | pools_borrowed_bytes | pools_n_on_heap_blocks;
   return UNLIKELY(n_records | stacks_n_in_heap) && (n_records || slot->slab->slot_size >= STACKS_MIN_SIZE);
}

ALWAYS_INLINE Addr blocks_allocate_plain(SizeT size, Site* site)
{
   Addr start = allocator_take(size, site->id);
   if (LIKELY(start)) {
      BlockAccount account = block_account(site, start, size);
      heap_add_block(&ledger, &account);
   }
   return start;
}

ALWAYS_INLINE void blocks_free_plain(const Slot* slot, Site* site, Addr caller)
{
   BlockAccount account = block_account(site, slot->start, slot_block_size(slot));
   heap_remove_block(&ledger, &account);
   quarantine_hold(slot, account.size, caller);
}

// These give 0 when out of memory, and then change nothing.
Addr blocks_allocate(const BlockRequest* request, Site* site);
Addr blocks_resize(const Slot* slot, const BlockRequest* request, Site* site, UnwindRegs caller);

void blocks_free(const Slot* slot, const Callee* callee, UnwindRegs caller);

// For VALGRIND_FREELIKE_BLOCK: the block counts as freed, but its memory stays the program's, as it does
// natively.
void blocks_disown(const Slot* slot, const Callee* callee, UnwindRegs caller);

// For VALGRIND_RESIZEINPLACE_BLOCK. False if there is no room.
Bool blocks_resize_in_place(const Slot* slot, SizeT size);

// Copies those parts that the program could read.
void blocks_copy_readable(Addr to, Addr from, SizeT size);

// Whether a held block's `freed_by` is a Site, and not just the address of the call.
Bool blocks_record_free_stacks(void);

// Charges a free to the stack that made it, if such stacks are recorded. Gives that site, or NULL.
Site* blocks_charge_free(const Callee* callee, UnwindRegs caller, SizeT size);
