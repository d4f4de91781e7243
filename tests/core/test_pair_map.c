// SPDX-License-Identifier: GPL-2.0-or-later
// The table of pairs against a plain array, and the moving of a value to another key.

#include "check.h"
#include "core/support/word_map.h"

enum { SIDE = 60, ROUNDS = 3000 };

// Keys with zeros are among them, and keys that differ only above their low 32 bits.
static void pair_map_matches_an_array(void)
{
   static UWord expected[SIDE][SIDE];
   ULong seed = 1;
   SizeT count = 0;
   PairMap map = {0};
   CHECK(pair_map_get(&map, 0, 0) == 0);
   for (UInt round = 1; round <= ROUNDS; round++) {
      UWord first = round == 1 ? 0 : random_below(&seed, SIDE);
      ULong second = round == 1 ? 0 : random_below(&seed, SIDE);
      UWord* slot = pair_map_slot(&map, first, second << 30);
      CHECK(*slot == expected[first][second]);
      count += *slot == 0;
      *slot = expected[first][second] = round;
   }
   for (UWord first = 0; first < SIDE; first++)
      for (ULong second = 0; second < SIDE; second++)
         CHECK(pair_map_get(&map, first, second << 30) == expected[first][second]);
   CHECK(map.count == count);
   pair_map_free(&map);
}

static void a_value_moves_to_another_key(void)
{
   WordMap map = {0};
   *word_map_slot(&map, 1) = 7;
   word_map_move(&map, 1, 1);
   word_map_move(&map, 1, 2);
   word_map_move(&map, 3, 4);
   CHECK(map.count == 1 && word_map_get(&map, 2) == 7);
   word_map_move(&map, 2, 0);
   CHECK(map.count == 0);
   word_map_free(&map);
}

int main(void)
{
   pair_map_matches_an_array();
   a_value_moves_to_another_key();
}
