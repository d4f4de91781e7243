// SPDX-License-Identifier: GPL-2.0-or-later
// For each interior-pointer heuristic, a block that passes it and one that narrowly fails.
#include "dropin.h"

struct Element {
   ~Element()
   {
      NO_TAIL_CALL();
   }
   char payload[24] = {};
};

struct Left {
   virtual ~Left() = default;
   virtual int left()
   {
      return 1;
   }
   long left_data = 0;
};

struct Right {
   virtual ~Right() = default;
   virtual int right()
   {
      return 2;
   }
   long right_data[3] = {};
};

struct Both : Left, Right {
   char payload[40] = {};
};

static void* volatile roots[16];

// The layout of a reference-counted std::string: length, capacity, count, characters.
FRAME void* counted_string(size_t length, size_t capacity)
{
   auto* header = static_cast<size_t*>(calloc(1, 3 * sizeof(size_t) + capacity + 1));
   header[0] = length;
   header[1] = capacity;
   return inside(header, 3 * sizeof(size_t));
}

FRAME void* length_prefixed(size_t size, uint64_t claimed)
{
   auto* header = static_cast<uint64_t*>(calloc(1, size));
   header[0] = claimed;
   return inside(header, sizeof claimed);
}

FRAME void hold_by_heuristics()
{
   roots[0] = counted_string(5, 100);
   roots[1] = length_prefixed(208, 200);
   roots[2] = new Element[13];
   roots[3] = static_cast<Right*>(new Both);
   store(roots[1], 0, malloc(77));
}

FRAME void hold_by_near_misses()
{
   roots[4] = counted_string(102, 101);
   roots[5] = length_prefixed(216, 207);
   roots[6] = inside(new Both, 8);
   roots[7] = new Element[0];
}

FRAME void hold_by_heuristic_and_start()
{
   roots[8] = length_prefixed(408, 400);
   roots[9] = static_cast<char*>(roots[8]) - sizeof(uint64_t);
}

int main()
{
   hold_by_heuristics();
   hold_by_near_misses();
   hold_by_heuristic_and_start();
   return 0;
}
