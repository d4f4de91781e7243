// SPDX-License-Identifier: GPL-2.0-or-later
// Freed blocks that are held back from reuse.

#include "heap/quarantine.h"

#include "core/support/word_map.h"
#include "heap/records.h"

// From this size a freed block's pages go back to the kernel at once, and only its address is held.
enum { DISCARD_SIZE = 256 << 10 };

// Checking for free address space takes two system calls. It is done only for a mapping this big, while this
// much is held.
enum { MUCH_HELD = 64 << 20, BIG_MAPPING = 1 << 20 };

Quarantine quarantine;

static WordMap set_aside; // from a start to its HeldBlock

static void open_batch(HoldingQueue* queue)
{
   Batch* batch = records_take(sizeof(Batch));
   batch->newer = NULL;
   batch->n_blocks = 0;
   batch->bytes = batch->mapped_bytes = 0;
   if (queue->newest) {
      queue->newest->newer = batch;
      queue->bytes += queue->newest->bytes;
   } else {
      queue->oldest = batch;
   }
   queue->newest = batch;
}

// Releases the oldest batches for as long as `volume` stays held.
static void release_beyond(HoldingQueue* queue, ULong volume)
{
   while (queue->oldest != queue->newest && queue->bytes - queue->oldest->bytes >= volume) {
      Batch* batch = queue->oldest;
      for (UInt i = 0; i < batch->n_blocks; i++)
         allocator_release(batch->blocks[i].start);
      queue->oldest = batch->newer;
      queue->bytes -= batch->bytes;
      records_give_back(batch, sizeof(Batch));
   }
}

void quarantine_configure(ULong volume, ULong big_size)
{
   quarantine.volume = volume;
   quarantine.batch_bytes = volume / 64;
   quarantine.big_size = MIN_OF(big_size, ~(SizeT)0);
   quarantine.plain_size = MIN_OF(big_size, DISCARD_SIZE);
   if (!quarantine.ordinary.newest) {
      open_batch(&quarantine.ordinary);
      open_batch(&quarantine.big);
   }
}

void quarantine_close_batch(HoldingQueue* queue)
{
   open_batch(queue);
   release_beyond(queue, quarantine.volume);
}

void quarantine_hold_large(const Slot* slot, UWord freed_by)
{
   SizeT size = slot_block_size(slot);
   if (size >= DISCARD_SIZE)
      allocator_discard_pages(slot->slab);
   HoldingQueue* queue = size >= quarantine.big_size ? &quarantine.big : &quarantine.ordinary;
   queue->newest->mapped_bytes += slot->slab->run.is_mapping ? slot->slab->slot_size : 0;
   quarantine_enqueue(queue, slot->start, slot->slab->slot_size, freed_by);
}

void quarantine_set_aside(const Slot* slot, UWord freed_by)
{
   HeldBlock* block = VG_(malloc)("memlab.set_aside", sizeof(HeldBlock));
   *block = (HeldBlock){slot->start, freed_by};
   *word_map_slot(&set_aside, slot->start) = (UWord)block;
   slot->record->state = SLOT_FREED;
}

void quarantine_take_back(Addr start)
{
   HeldBlock* block = (HeldBlock*)word_map_get(&set_aside, start);
   Slot slot;
   if (!block || !allocator_slot_at(start, &slot))
      return;
   word_map_remove(&set_aside, start);
   quarantine_hold(&slot, slot_block_size(&slot), block->freed_by);
   VG_(free)(block);
}

static Bool release_all(HoldingQueue* queue)
{
   open_batch(queue);
   Bool held_any = queue->bytes > 0;
   release_beyond(queue, 0);
   quarantine.n_early_releases += held_any;
   return held_any;
}

Bool quarantine_release_all(void)
{
   Bool held_ordinary = release_all(&quarantine.ordinary);
   return release_all(&quarantine.big) || held_ordinary;
}

void quarantine_make_room(SizeT length)
{
   if (quarantine.big.bytes >= MUCH_HELD && length >= BIG_MAPPING &&
      !regions_has_room_for(VG_ROUNDDN(length, BIG_MAPPING) + BIG_MAPPING))
      release_all(&quarantine.big);
}

void quarantine_count(SizeT* n_blocks, SizeT* slot_bytes)
{
   const HoldingQueue* queues[] = {&quarantine.ordinary, &quarantine.big};
   *n_blocks = *slot_bytes = 0;
   for (UInt i = 0; i < COUNT_OF(queues); i++) {
      for (const Batch* batch = queues[i]->oldest; batch; batch = batch->newer) {
         *n_blocks += batch->n_blocks;
         *slot_bytes += batch->bytes - batch->mapped_bytes - (ULong)batch->n_blocks * HOLDING_COST;
      }
   }
}

static const HeldBlock* find_in(const HoldingQueue* queue, Addr start)
{
   for (const Batch* batch = queue->oldest; batch; batch = batch->newer)
      for (UInt i = 0; i < batch->n_blocks; i++)
         if (batch->blocks[i].start == start)
            return &batch->blocks[i];
   return NULL;
}

const HeldBlock* quarantine_find(Addr start)
{
   const HeldBlock* block = (const HeldBlock*)word_map_get(&set_aside, start);
   block = block ? block : find_in(&quarantine.ordinary, start);
   return block ? block : find_in(&quarantine.big, start);
}
