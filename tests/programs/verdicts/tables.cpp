// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps Abseil's hash maps of several sizes until the end. With the argument "leak" it also loses one.

#include <absl/container/flat_hash_map.h>

#include "held.h"

using Table = absl::flat_hash_map<int, void*>;

Table* volatile kept[4];
unsigned char* volatile control_bytes;

OWN_FRAME static Table* make_table(int count, size_t size)
{
   auto* table = new Table;
   for (int key = 0; key < count; key++)
      (*table)[key] = key % 3 == 1 ? nullptr : malloc(size);
   for (int key = 1; key < count; key += 3)
      table->erase(key);
   return table;
}

// Releases before 2023 keep a pointer to the block's start. This is the layout of the later ones, with 7
// slots.
OWN_FRAME static void make_newer_layout()
{
   static const unsigned char bytes[] = {0x80, 0x11, 0x80, 0xFE, 0x80, 0x80, 0x7F, 0xFF};
   control_bytes = static_cast<unsigned char*>(calloc(1, 144)) + 8;
   memset(control_bytes, 0x80, 23);
   memcpy(control_bytes, bytes, 8);
   memcpy(control_bytes + 8, bytes, 7);
}

int main(int argc, char** argv)
{
   const int counts[] = {1, 3, 14, 3000};
   for (int i = 0; i < 4; i++)
      kept[i] = make_table(counts[i], 10);
   make_newer_layout();
   if (argc > 1 && mode_is(argv, "leak"))
      USE(make_table(2, 1001));
   scrub();
   return 0;
}
