// SPDX-License-Identifier: GPL-2.0-or-later
// Hash tables whose values are words. A WordMap's keys are non-zero words, and a PairMap's are pairs of
// numbers. A zeroed map is empty, and an absent key reads as 0.

#pragma once

#include "core/base.h"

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

typedef struct {
   ULong second;
   UWord first;
   UWord value; // 0 in an empty entry
} PairMapEntry;

// A key is a word together with a 64-bit number, and either may be 0. Keys are never removed.
typedef struct {
   PairMapEntry* entries;
   SizeT count;
   SizeT capacity; // 0 or a power of two
} PairMap;

ALWAYS_INLINE PairMapEntry* pair_map_probe(const PairMap* map, UWord first, ULong second)
{
   SizeT at = hash_word(hash_step(first, second)) & (map->capacity - 1);
   while (map->entries[at].value && (map->entries[at].first != first || map->entries[at].second != second))
      at = (at + 1) & (map->capacity - 1);
   return &map->entries[at];
}

ALWAYS_INLINE UWord pair_map_get(const PairMap* map, UWord first, ULong second)
{
   return map->count ? pair_map_probe(map, first, second)->value : 0;
}

void pair_map_grow(PairMap* map);

// Where the pair's value is kept, until the map is next used. For a new pair it is 0, and the caller must
// then store a value that is not.
ALWAYS_INLINE UWord* pair_map_slot(PairMap* map, UWord first, ULong second)
{
   if (UNLIKELY(map->count * 2 >= map->capacity))
      pair_map_grow(map);
   PairMapEntry* entry = pair_map_probe(map, first, second);
   if (UNLIKELY(!entry->value)) {
      *entry = (PairMapEntry){second, first};
      map->count++;
   }
   return &entry->value;
}

void pair_map_free(PairMap* map);
