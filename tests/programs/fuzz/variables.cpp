// SPDX-License-Identifier: GPL-2.0-or-later
// One variable of each shape that the tool's DWARF reader follows.

struct Base {
   void* first;
};

struct Table : Base {
   struct Inner {
      int count;
   } inner;
   void* rows;
   static Table shared;
};

typedef volatile Table Alias;

Table Table::shared;
Alias g_alias;
thread_local void* t_cache;
