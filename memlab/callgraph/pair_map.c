// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from pairs of words to pointers.

#include "callgraph/pair_map.h"

void pair_map_grow(PairMap* map)
{
   PairMap old = *map;
   map->capacity = old.capacity ? old.capacity * 2 : 1024;
   map->entries = VG_(calloc)("memlab.pair_map", map->capacity, sizeof(PairMapEntry));
   for (const PairMapEntry* entry = old.entries; entry != old.entries + old.capacity; entry++)
      if (entry->first)
         *pair_map_probe(map, entry->first, entry->second) = *entry;
   pair_map_free(&old);
}

void pair_map_free(PairMap* map)
{
   if (map->entries)
      VG_(free)(map->entries);
   *map = (PairMap){0};
}
