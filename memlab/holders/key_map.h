// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from 64-bit keys, such as pairs of indexes, to non-zero numbers. A zeroed one is empty.

#pragma once

#include "platform/host.h"

typedef struct {
   ULong key;
   UInt value; // 0 in an empty entry
} KeyEntry;

typedef struct {
   KeyEntry* entries;
   SizeT count;
   SizeT capacity; // 0 or a power of two
} KeyMap;

ALWAYS_INLINE ULong pair_of(UInt first, UInt second)
{
   return (ULong)first << 32 | second;
}

ALWAYS_INLINE KeyEntry* key_map_probe(const KeyMap* map, ULong key)
{
   SizeT at = ((key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> 32) & (map->capacity - 1);
   while (map->entries[at].value && map->entries[at].key != key)
      at = (at + 1) & (map->capacity - 1);
   return &map->entries[at];
}

// 0 for an absent key.
ALWAYS_INLINE UInt key_map_get(const KeyMap* map, ULong key)
{
   return map->count ? key_map_probe(map, key)->value : 0;
}

void key_map_set(KeyMap* map, ULong key, UInt value);
void key_map_free(KeyMap* map);
