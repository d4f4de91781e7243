// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from 64-bit keys to non-zero numbers.

#include "holders/key_map.h"

enum { FIRST_CAPACITY = 64 };

static void grow(KeyMap* map)
{
   KeyMap grown = {NULL, map->count, MAX_OF(2 * map->capacity, FIRST_CAPACITY)};
   grown.entries = VG_(calloc)("memlab.holders", grown.capacity, sizeof(KeyEntry));
   for (SizeT i = 0; i < map->capacity; i++)
      if (map->entries[i].value)
         *key_map_probe(&grown, map->entries[i].key) = map->entries[i];
   key_map_free(map);
   *map = grown;
}

void key_map_set(KeyMap* map, ULong key, UInt value)
{
   if (2 * map->count >= map->capacity)
      grow(map);
   KeyEntry* entry = key_map_probe(map, key);
   map->count += !entry->value;
   *entry = (KeyEntry){key, value};
}

void key_map_free(KeyMap* map)
{
   if (map->entries)
      VG_(free)(map->entries);
   *map = (KeyMap){0};
}
