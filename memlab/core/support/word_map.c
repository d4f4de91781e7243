// SPDX-License-Identifier: GPL-2.0-or-later
// Hash tables with linear probing.

#include "core/support/word_map.h"

enum { FIRST_CAPACITY = 64 };

static void grow(WordMap* map)
{
   WordMap old = *map;
   map->capacity = MAX_OF(old.capacity * 2, FIRST_CAPACITY);
   map->entries = host_alloc(map->capacity * sizeof(WordMapEntry));
   for (SizeT i = 0; i < old.capacity; i++)
      if (old.entries[i].key)
         *word_map_probe(map, old.entries[i].key) = old.entries[i];
   word_map_free(&old);
}

UWord* word_map_slot(WordMap* map, UWord key)
{
   ASSERT(key != 0);
   if (map->count * 2 >= map->capacity)
      grow(map);
   WordMapEntry* entry = word_map_probe(map, key);
   map->count += entry->key == 0;
   entry->key = key;
   return &entry->value;
}

void word_map_remove(WordMap* map, UWord key)
{
   if (map->count == 0)
      return;
   WordMapEntry* hole = word_map_probe(map, key);
   if (hole->key == 0)
      return;
   *hole = (WordMapEntry){0};
   map->count--;
   // A search stops at an empty entry, and would now miss the keys that follow this one. So they are placed
   // again.
   SizeT mask = map->capacity - 1;
   for (SizeT at = (hole - map->entries + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
      WordMapEntry moved = map->entries[at];
      map->entries[at] = (WordMapEntry){0};
      *word_map_probe(map, moved.key) = moved;
   }
}

void word_map_move(WordMap* map, UWord from, UWord to)
{
   UWord value = word_map_get(map, from);
   word_map_remove(map, from);
   if (value && to)
      *word_map_slot(map, to) = value;
}

void word_map_remove_range(WordMap* map, UWord first_key, UWord end_key)
{
   for (SizeT at = 0; at < map->capacity; at++)
      while (map->entries[at].key && map->entries[at].key >= first_key && map->entries[at].key < end_key)
         word_map_remove(map, map->entries[at].key);
}

void word_map_free(WordMap* map)
{
   host_free(map->entries);
   *map = (WordMap){0};
}

void pair_map_grow(PairMap* map)
{
   PairMap old = *map;
   map->capacity = MAX_OF(old.capacity * 2, FIRST_CAPACITY);
   map->entries = host_alloc(map->capacity * sizeof(PairMapEntry));
   for (SizeT i = 0; i < old.capacity; i++)
      if (old.entries[i].value)
         *pair_map_probe(map, old.entries[i].first, old.entries[i].second) = old.entries[i];
   pair_map_free(&old);
}

void pair_map_free(PairMap* map)
{
   host_free(map->entries);
   *map = (PairMap){0};
}
