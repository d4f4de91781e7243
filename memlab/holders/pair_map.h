// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from 64-bit keys, such as pairs of indexes, to non-zero numbers. A zeroed one is empty.

#pragma once

#include "platform/host.h"

typedef struct {
   ULong key;
   UInt value; // 0 in an empty entry
} PairEntry;

typedef struct {
   PairEntry* entries;
   SizeT count;
   SizeT capacity; // 0 or a power of two
} PairMap;

ALWAYS_INLINE ULong pair_of(UInt first, UInt second)
{
   return (ULong)first << 32 | second;
}

ALWAYS_INLINE PairEntry* pair_map_probe(const PairMap* map, ULong key)
{
   SizeT at = ((key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> 32) & (map->capacity - 1);
   while (map->entries[at].value && map->entries[at].key != key)
      at = (at + 1) & (map->capacity - 1);
   return &map->entries[at];
}

// 0 for an absent key.
ALWAYS_INLINE UInt pair_map_get(const PairMap* map, ULong key)
{
   return map->count ? pair_map_probe(map, key)->value : 0;
}

void pair_map_set(PairMap* map, ULong key, UInt value);
void pair_map_free(PairMap* map);
