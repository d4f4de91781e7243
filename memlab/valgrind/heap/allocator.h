// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator that serves the program: slabs of equal slots, and a run of its own for each large block.
// All records are in side tables, so nothing that the program writes can damage them.

#pragma once

#include "heap/regions.h"
#include "platform/cpu.h"

typedef enum { SLOT_UNUSED, SLOT_LIVE, SLOT_FREED } SlotState;

typedef struct {
   UInt site;    // the id of the site that allocated it; kept once freed, for error reports
   UShort slack; // the slot's size less the block's
   UChar state;  // SlotState
} SlotRecord;

// A slab, or a large block as a slab of one slot.
typedef struct Slab {
   Run run;
   Addr first_slot;
   SizeT slot_size;
   ULong reciprocal; // of slot_size, in units of 2^-40; 0 for a large block
   UInt n_slots;
   UInt n_free;
   UInt n_ever_used;       // later slots are still zero
   UInt first_id;          // numbers the blocks during a leak search
   UInt n_moves;           // how many reallocs in a row led to this large block
   UShort n_free_at_visit; // when idle slabs were last looked for
   Bool is_trimmed;        // its free pages have gone back to the kernel
   struct SizeClass* size_class;
   ULong* free_bits;
   void* notes; // `allocator.note_size` bytes for each slot
   SlotRecord slots[];
} Slab;

typedef struct {
   Slab* slab;
   SlotRecord* record;
   Addr start;
} Slot;

typedef struct SizeClass {
   ULong ready_bits; // slots taken out of `current`, from `ready_base` up
   UInt ready_base;
   UInt slot_size;
   Slab* current;
   Run* with_free_slots;
} SizeClass;

enum {
   SLOT_STEP = 16,
   MAX_SLOT_SIZE = 32 << 10,
   RECIPROCAL_SHIFT = 40,
};

typedef struct {
   SizeT gap;        // at least this many bytes follow each block
   SizeT small_size; // the biggest block that goes in a slab
   Bool clears;      // zero a slot when it is used again
   SizeT note_size;  // a feature may set it before the first block. A multiple of 8
   SizeClass* class_for_steps[MAX_SLOT_SIZE / SLOT_STEP + 1];
} Allocator;

extern Allocator allocator;

void allocator_start(SizeT gap, Bool clears);

// The slot that holds the address, whatever its state.
ALWAYS_INLINE Bool allocator_slot_at(Addr address, Slot* slot)
{
   Slab* slab = (Slab*)regions_run_at(address);
   if (UNLIKELY(!slab || slab->run.kind == RUN_FREE))
      return False;
   ULong index = (address - slab->first_slot) * slab->reciprocal >> RECIPROCAL_SHIFT;
   if (UNLIKELY(index >= slab->n_slots))
      return False;
   *slot = (Slot){slab, &slab->slots[index], slab->first_slot + (SizeT)index * slab->slot_size};
   return True;
}

ALWAYS_INLINE SizeT slot_block_size(const Slot* slot)
{
   return slot->slab->slot_size - slot->record->slack;
}

// The live block that starts at the address.
ALWAYS_INLINE Bool allocator_block_at(Addr address, Slot* slot)
{
   return allocator_slot_at(address, slot) && slot->start == address && slot->record->state == SLOT_LIVE;
}

// The live block that holds the address. A block of no bytes holds its own start.
ALWAYS_INLINE Bool allocator_block_around(Addr address, Slot* slot)
{
   return allocator_slot_at(address, slot) && slot->record->state == SLOT_LIVE &&
      (address - slot->start < slot_block_size(slot) || address == slot->start);
}

Bool allocator_refill(SizeClass* size_class);

ALWAYS_INLINE void allocator_clear(Addr start, SizeT size)
{
   typedef ULong Step __attribute__((vector_size(SLOT_STEP)));
   if (size > 512) {
      cpu_fill(start, 0, size);
      return;
   }
   for (SizeT at = 0; at < size; at += SLOT_STEP)
      *(volatile Step*)(start + at) = (Step){0, 0};
}

ALWAYS_INLINE Addr allocator_take_from_class(SizeClass* size_class, SizeT size, UInt site)
{
   if (UNLIKELY(!size_class->ready_bits) && !allocator_refill(size_class))
      return 0;
   Slab* slab = size_class->current;
   UInt index = size_class->ready_base + __builtin_ctzll(size_class->ready_bits);
   size_class->ready_bits &= size_class->ready_bits - 1;
   slab->slots[index] = (SlotRecord){site, (UShort)(size_class->slot_size - size), SLOT_LIVE};

   Addr start = slab->first_slot + (SizeT)index * size_class->slot_size;
   // A slot that is used again has been out of the cache for a while.
   UInt next = size_class->ready_base + __builtin_ctzll(size_class->ready_bits | 1ULL << 63);
   __builtin_prefetch((const void*)(slab->first_slot + (SizeT)next * size_class->slot_size), 1);
   if (index >= slab->n_ever_used)
      slab->n_ever_used = index + 1;
   else if (LIKELY(allocator.clears))
      allocator_clear(start, size);
   return start;
}

// `alignment` is a power of two. Gives 0 when out of memory.
Addr allocator_take_aligned(SizeT size, SizeT alignment, UInt site);

// Gives a live block, aligned to SLOT_STEP and zero if `allocator.clears`; or 0.
ALWAYS_INLINE Addr allocator_take(SizeT size, UInt site)
{
   if (UNLIKELY(size > allocator.small_size))
      return allocator_take_aligned(size, SLOT_STEP, site);
   SizeT steps = (size + allocator.gap + SLOT_STEP - 1) / SLOT_STEP;
   return allocator_take_from_class(allocator.class_for_steps[steps], size, site);
}

// Gives a large block with room to grow in place by a quarter.
Addr allocator_take_roomy(SizeT size, UInt site);

// Changes a live block's size if it can stay where it is.
Bool allocator_resize_in_place(const Slot* slot, SizeT size);

// Gives the pages of a freed large block back to the kernel, while its address stays taken.
void allocator_discard_pages(Slab* slab);

// Makes a freed slot available again.
void allocator_release(Addr start);

// For malloc_trim: gives whole free pages back to the kernel. False if there were none.
Bool allocator_trim(void);

// Blocks too big to share a region have mappings of their own, and are not in the first three.
typedef struct {
   SizeT run_bytes; // in slabs and large blocks
   SizeT max_run_bytes;
   SizeT slot_bytes; // of slots that are live, or freed and not yet released
   SizeT n_mapped, max_n_mapped;
   SizeT mapped_bytes, max_mapped_bytes; // of live blocks
} AllocatorUsage;

AllocatorUsage allocator_usage(void);

// The lowest slab, or the next one by address.
Slab* allocator_next_slab(const Slab* previous);

static inline Slot slab_slot(Slab* slab, UInt index)
{
   return (Slot){slab, &slab->slots[index], slab->first_slot + (SizeT)index * slab->slot_size};
}
