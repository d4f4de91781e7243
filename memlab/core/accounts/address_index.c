// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where an address belongs in a sorted list of blocks.

#include "core/accounts/address_index.h"

#include "core/support/bisect.h"

static void fill_steps(AddressIndex* index, UInt end)
{
   while (index->zones.count > 0 && index->n_filled < end)
      index->zones.items[index->zones.count - 1].steps[index->n_filled++].n_before = index->count;
}

void address_index_finish(AddressIndex* index)
{
   fill_steps(index, STEPS_IN_ZONE);
}

void address_index_add(AddressIndex* index, Addr start)
{
   UWord number = start >> ZONE_SHIFT;
   if (index->zones.count == 0 || index->zones.items[index->zones.count - 1].number != number) {
      address_index_finish(index);
      Zone zone = {number, host_alloc(STEPS_IN_ZONE * sizeof(IndexStep))};
      vector_push(&index->zones, zone);
      *word_map_slot(&index->steps_by_zone, number + 1) = (UWord)zone.steps;
      index->n_filled = 0;
   }
   fill_steps(index, (start >> STEP_SHIFT) % STEPS_IN_ZONE + 1);
   index->zones.items[index->zones.count - 1].steps[index->n_filled - 1].grains |= grain_bit(start);
   index->count++;
}

UInt address_index_count_before_zone(const AddressIndex* index, UWord number)
{
   SizeT n_below = vector_bisect(&index->zones, item, item->number < number);
   return n_below < index->zones.count ? index->zones.items[n_below].steps[0].n_before : index->count;
}

void address_index_free(AddressIndex* index)
{
   vector_for_each (zone, &index->zones)
      host_free(zone->steps);
   vector_free(&index->zones);
   word_map_free(&index->steps_by_zone);
   *index = (AddressIndex){0};
}
