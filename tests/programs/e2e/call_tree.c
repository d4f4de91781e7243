// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates known amounts along a small call tree with a shared callee and a recursion.

#include "testing.h"

void* kept[100];
static int kept_count;

OWN_FRAME static void make_node(size_t size)
{
   kept[kept_count++] = malloc(size); // line: node
}

OWN_FRAME static void build_index(void)
{
   for (int i = 0; i < 3; i++)
      make_node(1000);
}

OWN_FRAME static void build_cache(void)
{
   for (int i = 0; i < 10; i++)
      make_node(500);
}

OWN_FRAME static void descend(int depth)
{
   if (depth)
      descend(depth - 1);
   else
      kept[kept_count++] = malloc(2000);
}

OWN_FRAME static void* make_scratch(void)
{
   return malloc(40000);
}

OWN_FRAME static void drop_scratch(void* scratch)
{
   free(scratch);
}

int main(int argc, char** argv)
{
   USE(argc);
   build_index();
   build_cache();
   descend(4);
   drop_scratch(make_scratch());
   while (mode_is(argv, "free-all") && kept_count)
      free(kept[--kept_count]);
   return 0;
}
