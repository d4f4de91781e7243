// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from 64-bit keys to non-zero numbers.

#include "holders/pair_map.h"

enum { FIRST_CAPACITY = 64 };

static void grow(PairMap* map)
{
   PairMap grown = {NULL, map->count, MAX_OF(2 * map->capacity, FIRST_CAPACITY)};
   grown.entries = VG_(calloc)("memlab.holders", grown.capacity, sizeof(PairEntry));
   for (SizeT i = 0; i < map->capacity; i++)
      if (map->entries[i].value)
         *pair_map_probe(&grown, map->entries[i].key) = map->entries[i];
   pair_map_free(map);
   *map = grown;
}

void pair_map_set(PairMap* map, ULong key, UInt value)
{
   if (2 * map->count >= map->capacity)
      grow(map);
   PairEntry* entry = pair_map_probe(map, key);
   map->count += !entry->value;
   *entry = (PairEntry){key, value};
}

void pair_map_free(PairMap* map)
{
   if (map->entries)
      VG_(free)(map->entries);
   *map = (PairMap){0};
}
