// SPDX-License-Identifier: GPL-2.0-or-later
// Freed blocks wait here before their addresses are used again, so that a dangling pointer does not make a
// newer block look reachable, and a double free is recognised.

#pragma once

#include "heap/allocator.h"

typedef struct {
   Addr start;
   UWord freed_by; // the quarantine only stores this
} HeldBlock;

enum { BATCH_BLOCKS = 1020, HOLDING_COST = sizeof(SlotRecord) + sizeof(HeldBlock) };

// Blocks leave a batch at a time, which keeps the bookkeeping off the path of each free.
typedef struct Batch {
   struct Batch* newer;
   UInt n_blocks;
   ULong bytes;
   ULong mapped_bytes; // the part of `bytes` that is in mappings of their own
   HeldBlock blocks[BATCH_BLOCKS];
} Batch;

typedef struct {
   Batch *oldest, *newest;
   ULong bytes; // in all but the newest batch
} HoldingQueue;

typedef struct {
   HoldingQueue ordinary;
   HoldingQueue big;      // apart, so that one big block does not push out all the small ones
   ULong volume;          // for each queue
   ULong batch_bytes;     // a batch is closed at this volume
   SizeT big_size;        // blocks from this size up are big
   SizeT plain_size;      // blocks below this size need no more than queueing
   UInt n_early_releases; // for lack of memory
} Quarantine;

extern Quarantine quarantine;

// May be called again to change the limits.
void quarantine_configure(ULong volume, ULong big_size);

void quarantine_hold_large(const Slot* slot, UWord freed_by);
void quarantine_close_batch(HoldingQueue* queue);

ALWAYS_INLINE void quarantine_enqueue(HoldingQueue* queue, Addr start, SizeT slot_size, UWord freed_by)
{
   Batch* batch = queue->newest;
   batch->blocks[batch->n_blocks++] = (HeldBlock){start, freed_by};
   // What holding it really costs, so that the volume bounds the memory however small the blocks are.
   batch->bytes += slot_size + HOLDING_COST;
   if (UNLIKELY(batch->n_blocks == BATCH_BLOCKS || batch->bytes >= quarantine.batch_bytes))
      quarantine_close_batch(queue);
}

// Frees a live block. The slot must not be used afterwards.
ALWAYS_INLINE void quarantine_hold(const Slot* slot, SizeT size, UWord freed_by)
{
   slot->record->state = SLOT_FREED;
   if (LIKELY(size < quarantine.plain_size))
      quarantine_enqueue(&quarantine.ordinary, slot->start, slot->slab->slot_size, freed_by);
   else
      quarantine_hold_large(slot, freed_by);
}

// Frees a live block whose memory the program has not given back, and so may still use. It is never released.
void quarantine_set_aside(const Slot* slot, UWord freed_by);

// The program gives back the memory of a block that was set aside. Does nothing at any other address.
void quarantine_take_back(Addr start);

// Releases everything, for when memory has run out. False if nothing was held.
Bool quarantine_release_all(void);

// Releases the big blocks if the program could not map so many bytes otherwise.
void quarantine_make_room(SizeT length);

// The held blocks, and the bytes of their slots. Those with mappings of their own add no bytes.
void quarantine_count(SizeT* n_blocks, SizeT* slot_bytes);

// The block, if it is still held.
const HeldBlock* quarantine_find(Addr start);
