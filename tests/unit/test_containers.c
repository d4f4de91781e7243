// SPDX-License-Identifier: GPL-2.0-or-later
// The hash table and the range map against plain arrays, under seeded random changes.
// sources: core/support/word_map.c valgrind/platform/range_map.c

#include "../core/check.h"
#include "core/support/word_map.h"
#include "platform/range_map.h"

enum { SPACE = 300, ROUNDS = 20000 };

static void word_map_matches_an_array(void)
{
   ULong seed = 1;
   UWord expected[SPACE] = {0};
   WordMap map = {0};
   for (UInt round = 1; round <= ROUNDS; round++) {
      UWord key = 1 + random_below(&seed, SPACE - 1);
      ULong action = random_below(&seed, 100);
      if (action < 60) {
         *word_map_slot(&map, key) = expected[key] = round;
      } else if (action < 98) {
         word_map_remove(&map, key);
         expected[key] = 0;
      } else {
         word_map_remove_range(&map, key, key + 40);
         for (UWord gone = key; gone < MIN_OF(key + 40, SPACE); gone++)
            expected[gone] = 0;
      }
      SizeT count = 0;
      for (key = 1; key < SPACE; key++) {
         CHECK(word_map_get(&map, key) == expected[key]);
         count += expected[key] != 0;
      }
      CHECK(map.count == count);
   }
   word_map_free(&map);
}

static void count_removed(const Range* piece, void* total)
{
   *(SizeT*)total += piece->end - piece->start;
}

static void check_ranges(const RangeMap* map, const UWord* expected)
{
   for (Addr at = 0; at < SPACE; at++) {
      const Range* range = range_map_find(map, at);
      CHECK((range ? range->value : 0) == expected[at]);
   }
   Addr end = 0;
   SizeT count = 0;
   range_map_for_each (range, map) {
      CHECK(range->start >= end && range->end > range->start);
      end = range->end;
      count++;
   }
   CHECK(count == map->count);
}

static void range_map_matches_an_array(void)
{
   ULong seed = 2;
   UWord expected[SPACE] = {0};
   RangeMap map = {0};
   for (UInt round = 1; round <= ROUNDS; round++) {
      Addr start = random_below(&seed, SPACE - 30);
      Addr end = start + random_below(&seed, 30);
      UWord value = random_below(&seed, 2) ? round : 0;
      SizeT n_covered = 0;
      for (Addr at = start; at < end; at++) {
         n_covered += expected[at] != 0;
         expected[at] = value;
      }
      CHECK(start == end || range_map_overlaps(&map, start, end) == (n_covered > 0));
      SizeT n_removed = 0;
      if (value)
         range_map_set(&map, start, end, value);
      else
         range_map_cut(&map, start, end, count_removed, &n_removed);
      CHECK(value || n_removed == n_covered);
      check_ranges(&map, expected);
   }
   range_map_free(&map);
}

static void added_ranges_join_their_neighbours(void)
{
   RangeMap set = {0};
   range_map_add(&set, 10, 20);
   range_map_add(&set, 30, 40);
   range_map_add(&set, 41, 50);
   range_map_add(&set, 20, 30);
   CHECK(set.count == 2);
   CHECK(range_map_find(&set, 25)->start == 10 && range_map_find(&set, 25)->end == 40);
   range_map_free(&set);
}

int main(void)
{
   word_map_matches_an_array();
   range_map_matches_an_array();
   added_ranges_join_their_neighbours();
}
