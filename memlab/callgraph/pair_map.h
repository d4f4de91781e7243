// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from pairs of words to pointers. A zeroed one is empty, and an absent key reads as NULL.

#pragma once

#include "support/word_map.h"

typedef struct {
   UWord first; // never 0
   UWord second;
   void* value;
} PairMapEntry;

typedef struct {
   PairMapEntry* entries;
   SizeT count;
   SizeT capacity; // 0 or a power of two
} PairMap;

void pair_map_grow(PairMap* map);
void pair_map_free(PairMap* map);

ALWAYS_INLINE PairMapEntry* pair_map_probe(const PairMap* map, UWord first, UWord second)
{
   SizeT at = hash_word(hash_step(first, second)) & (map->capacity - 1);
   while (map->entries[at].first && (map->entries[at].first != first || map->entries[at].second != second))
      at = (at + 1) & (map->capacity - 1);
   return &map->entries[at];
}

// Where the pair's value is kept. Valid until the map next changes.
ALWAYS_INLINE void** pair_map_slot(PairMap* map, UWord first, UWord second)
{
   if (UNLIKELY(map->count * 2 >= map->capacity))
      pair_map_grow(map);
   PairMapEntry* entry = pair_map_probe(map, first, second);
   if (UNLIKELY(!entry->first)) {
      *entry = (PairMapEntry){first, second};
      map->count++;
   }
   return &entry->value;
}
