// SPDX-License-Identifier: GPL-2.0-or-later
// A hash table from non-zero words to words. A zeroed one is empty, and an absent key reads as 0.

#pragma once

#include "platform/host.h"

typedef struct {
   UWord key;
   UWord value;
} WordMapEntry;

typedef struct {
   WordMapEntry* entries;
   SizeT count;
   SizeT capacity; // 0 or a power of two
} WordMap;

ALWAYS_INLINE UInt hash_word(ULong word)
{
   return (UInt)((word * 0x9E3779B97F4A7C15ULL) >> 32);
}

ALWAYS_INLINE ULong hash_step(ULong hash, ULong word)
{
   return (hash << 7 | hash >> 57) * 0x9E3779B1U + word;
}

// The entry that holds `key`, or the empty one where it would go. The map must have entries.
ALWAYS_INLINE WordMapEntry* word_map_probe(const WordMap* map, UWord key)
{
   SizeT at = hash_word(key) & (map->capacity - 1);
   while (map->entries[at].key != key && map->entries[at].key != 0)
      at = (at + 1) & (map->capacity - 1);
   return &map->entries[at];
}

ALWAYS_INLINE UWord word_map_get(const WordMap* map, UWord key)
{
   return map->count ? word_map_probe(map, key)->value : 0;
}

// Where the value of `key` is kept, made 0 if it was absent. Valid until the map next changes.
UWord* word_map_slot(WordMap* map, UWord key);
// Puts the value of `from`, if it has one, under `to` instead; or drops it if `to` is 0.
void word_map_move(WordMap* map, UWord from, UWord to);

void word_map_remove(WordMap* map, UWord key);
void word_map_remove_range(WordMap* map, UWord first_key, UWord end_key);
void word_map_free(WordMap* map);
