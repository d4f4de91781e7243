// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where an address belongs in a sorted list of millions of blocks, with one miss of the cache.
//
// Memory is cut into zones, and each zone in which a block starts is cut into steps. The index has the number
// of blocks that start before each step, which takes 1/64 of the zone's size.

#pragma once

#include "core/support/vector.h"
#include "core/support/word_map.h"

enum { ZONE_SHIFT = 20, STEP_SHIFT = 8, STEPS_IN_ZONE = 1 << (ZONE_SHIFT - STEP_SHIFT) };

typedef struct {
   UWord number;
   UInt* n_before; // by step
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

// For an address that will soon be looked up.
ALWAYS_INLINE void address_index_expect(const AddressIndex* index, Addr address)
{
   const UInt* n_before = (const UInt*)word_map_get(&index->steps_by_zone, (address >> ZONE_SHIFT) + 1);
   if (n_before)
      __builtin_prefetch(&n_before[(address >> STEP_SHIFT) % STEPS_IN_ZONE]);
}

// So many blocks surely start below the address. Of the others, only those in its own step may.
ALWAYS_INLINE UInt address_index_count_before(const AddressIndex* index, Addr address)
{
   const UInt* n_before = (const UInt*)word_map_get(&index->steps_by_zone, (address >> ZONE_SHIFT) + 1);
   return LIKELY(n_before) ? n_before[(address >> STEP_SHIFT) % STEPS_IN_ZONE]
                           : address_index_count_before_zone(index, address >> ZONE_SHIFT);
}
