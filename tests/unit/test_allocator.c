// SPDX-License-Identifier: GPL-2.0-or-later
// The program's allocator under seeded random use: blocks are aligned, zero, apart and found again.
// sources: valgrind/heap/allocator.c valgrind/heap/regions.c valgrind/heap/quarantine.c
// sources: valgrind/heap/records.c valgrind/platform/range_map.c core/support/word_map.c

#include "../core/check.h"
#include "heap/quarantine.h"
#include "platform/system.h"

#include <string.h>
#include <sys/mman.h>

enum { N_BLOCKS = 2000, ROUNDS = 60000, GAP = 8 };

static SizeT mapped_bytes;

Addr system_map(Addr hint, SizeT length)
{
   void* start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   mapped_bytes += start == MAP_FAILED ? 0 : length;
   return start == MAP_FAILED ? 0 : (Addr)start;
}

void system_unmap(Addr start, SizeT length)
{
   mapped_bytes -= length;
   CHECK(munmap((void*)start, length) == 0);
}

void system_discard(Addr start, SizeT length)
{
   CHECK(madvise((void*)start, length, MADV_DONTNEED) == 0);
}

Bool system_discard_whole_pages(Addr start, SizeT length)
{
   // Whatever a live block loses here will show. The rest is the records' memory, which is freed.
   if (regions_run_at(start))
      memset((void*)start, 0, length);
   return True;
}

void system_prefer_huge_pages(Addr start, SizeT length)
{
}

typedef struct {
   UChar* start;
   SizeT size;
   UChar fill;
} Block;

static Bool is_filled(const UChar* start, SizeT size, UChar fill)
{
   return size == 0 || (start[0] == fill && memcmp(start, start + 1, size - 1) == 0);
}

static void take(Block* block, UInt site, ULong* seed)
{
   static const SizeT limits[] = {40, 40, 40, 600, 600, 5000, 40000, 400000};
   SizeT size = random_below(seed, limits[random_below(seed, COUNT_OF(limits))]);
   SizeT alignment = random_below(seed, 8) ? SLOT_STEP : (SizeT)SLOT_STEP << random_below(seed, 14);
   Addr start =
      alignment == SLOT_STEP ? allocator_take(size, site) : allocator_take_aligned(size, alignment, site);
   *block = (Block){(UChar*)start, size, 1 + random_below(seed, 255)};
   CHECK(start != 0 && start % alignment == 0);
   CHECK(is_filled(block->start, size, 0));
   memset(block->start, block->fill, size + GAP);
}

static void give_back(Block* block, UInt site)
{
   Slot slot;
   Addr start = (Addr)block->start;
   CHECK(is_filled(block->start, block->size + GAP, block->fill));
   CHECK(block->size == 0 || !allocator_block_around(start + block->size, &slot));
   CHECK(allocator_block_around(start + (block->size ? block->size - 1 : 0), &slot) && slot.start == start);
   CHECK(!allocator_block_at(start + 1, &slot));
   CHECK(
      allocator_block_at(start, &slot) && slot.record->site == site && slot_block_size(&slot) == block->size);
   quarantine_hold(&slot, block->size, site);
   CHECK(!allocator_block_at(start, &slot));
   block->start = NULL;
}

static void blocks_stay_apart(void)
{
   static Block blocks[N_BLOCKS];
   ULong seed = 7;
   for (UInt round = 0; round < ROUNDS; round++) {
      UInt index = random_below(&seed, N_BLOCKS);
      if (blocks[index].start)
         give_back(&blocks[index], index);
      else
         take(&blocks[index], index, &seed);
   }
   for (UInt index = 0; index < N_BLOCKS; index++)
      if (blocks[index].start)
         give_back(&blocks[index], index);
   // About a gigabyte went through, in every size.
   CHECK(mapped_bytes < 300 << 20);
}

static void an_address_waits_for_the_volume(void)
{
   Slot slot;
   Addr first = allocator_take(100, 0);
   Addr next = first;
   for (SizeT freed = 0; freed < quarantine.volume;
        freed += slot.slab->slot_size + sizeof(SlotRecord) + sizeof(HeldBlock)) {
      CHECK(allocator_block_at(next, &slot));
      quarantine_hold(&slot, 100, freed);
      next = allocator_take(100, 0);
      CHECK(next != first);
   }
   CHECK(quarantine_find(first) && quarantine_release_all() && !quarantine_find(first));
}

static void small_blocks_with_runs_of_their_own_do_not_pile_up(void)
{
   SizeT mapped_before = mapped_bytes;
   for (UInt round = 0; round < 5000; round++) {
      Slot slot;
      CHECK(allocator_block_at(allocator_take_aligned(8, 1 << 16, 0), &slot) && slot_block_size(&slot) == 8);
      quarantine_hold(&slot, 8, 0);
   }
   CHECK(mapped_bytes < mapped_before + (100 << 20));
}

static void usage_equals_a_count_of_the_slots(void)
{
   SizeT live_bytes = 0;
   SizeT run_bytes = 0;
   CHECK(allocator_take(100, 0) && allocator_take(100000, 0));
   for (Slab* slab = allocator_next_slab(NULL); slab; slab = allocator_next_slab(slab)) {
      if (slab->run.is_mapping)
         continue;
      run_bytes += slab->run.length;
      for (UInt i = 0; i < slab->n_slots; i++)
         live_bytes += slab->slots[i].state == SLOT_LIVE ? slab->slot_size : 0;
   }
   SizeT n_held;
   SizeT held_bytes;
   quarantine_count(&n_held, &held_bytes);
   CHECK(n_held > 0 && allocator_usage().slot_bytes - held_bytes == live_bytes);
   CHECK(allocator_usage().run_bytes == run_bytes);
}

static void impossible_sizes_fail(void)
{
   CHECK(allocator_take(~(SizeT)0, 0) == 0);
   CHECK(allocator_take(~(SizeT)0 / 2, 0) == 0);
   CHECK(allocator_take_aligned(1, ~(SizeT)0 / 2 + 1, 0) == 0);
}

int main(void)
{
   allocator_start(GAP, True);
   quarantine_configure(1 << 20, 300000);
   blocks_stay_apart();
   an_address_waits_for_the_volume();
   small_blocks_with_runs_of_their_own_do_not_pile_up();
   usage_equals_a_count_of_the_slots();
   impossible_sizes_fail();
}
