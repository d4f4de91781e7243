// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where an address belongs in a sorted list of millions of blocks, with one miss of the cache.
//
// Memory is cut into zones, and each zone in which a block starts is cut into steps of 32 grains. For each
// step the index has the number of blocks that start before it, and a bit for each grain in which one starts.
// That takes 1/32 of the zone's size.

#pragma once

#include "core/support/vector.h"
#include "core/support/word_map.h"

enum { ZONE_SHIFT = 20, STEP_SHIFT = 8, GRAIN_SHIFT = 3, STEPS_IN_ZONE = 1 << (ZONE_SHIFT - STEP_SHIFT) };

typedef struct {
   UInt n_before, grains;
} IndexStep;

typedef struct {
   UWord number;
   IndexStep* steps;
} Zone;

// A zeroed one is empty.
typedef struct {
   VECTOR(Zone) zones;
   WordMap steps_by_zone; // from the zone's number plus 1
   UInt count;
   UInt n_filled; // the steps of the last zone that have their number
} AddressIndex;

// The starts come in rising order, and then the index is finished.
void address_index_add(AddressIndex* index, Addr start);
void address_index_finish(AddressIndex* index);

void address_index_free(AddressIndex* index);

UInt address_index_count_before_zone(const AddressIndex* index, UWord number);

// NULL if no block starts in the zone.
ALWAYS_INLINE const IndexStep* address_index_step(const AddressIndex* index, Addr address)
{
   const IndexStep* steps =
      (const IndexStep*)word_map_get(&index->steps_by_zone, (address >> ZONE_SHIFT) + 1);
   return LIKELY(steps) ? &steps[(address >> STEP_SHIFT) % STEPS_IN_ZONE] : NULL;
}

ALWAYS_INLINE UInt grain_bit(Addr address)
{
   return 1U << (address >> GRAIN_SHIFT) % 32;
}

// The compiler's own is a call, where it cannot assume the instruction.
ALWAYS_INLINE UInt count_bits(UInt bits)
{
   bits -= bits >> 1 & 0x55555555;
   bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
   return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

// So many blocks surely start below the address. More do only if they start in its grain, or share a grain.
ALWAYS_INLINE UInt address_index_count_before(const AddressIndex* index, Addr address)
{
   const IndexStep* step = address_index_step(index, address);
   return LIKELY(step) ? step->n_before + count_bits(step->grains & (grain_bit(address) - 1))
                       : address_index_count_before_zone(index, address >> ZONE_SHIFT);
}
