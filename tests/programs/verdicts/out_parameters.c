// SPDX-License-Identifier: GPL-2.0-or-later
// Helpers that first move a pointer within the heap later move it to a local variable, whose slot still holds
// the same pointer from an earlier call. That variable is the only owner when the program ends.

#include "held.h"

typedef struct {
   void* block;
} Owner;

static volatile int is_verbose;

// The branches keep Valgrind from translating the stores together with each caller.
OWN_FRAME static void move(Owner* from, Owner* to)
{
   MUST(from->block);
   if (is_verbose)
      puts("move");
   to->block = from->block;
   from->block = NULL;
}

OWN_FRAME static void move_inside(Owner* from, Owner* to)
{
   MUST(to);
   if (is_verbose)
      puts("inside");
   to->block = from->block;
   from->block = NULL;
}

OWN_FRAME static void move_indirectly(Owner* from, Owner* to)
{
   MUST(from->block);
   if (is_verbose)
      puts("outside");
   move_inside(from, to);
}

static Owner* pool;

OWN_FRAME static void fill_pool(void)
{
   pool = calloc(4, sizeof(Owner));
   pool[2].block = malloc(101);
   pool[3].block = malloc(102);
   move(&pool[2], &pool[0]);
   move_indirectly(&pool[3], &pool[1]);
}

OWN_FRAME static void serve(int is_last)
{
   Owner mine[2];
   if (is_last) {
      move(&pool[0], &mine[0]);
      move_indirectly(&pool[1], &mine[1]);
      USE(mine);
      printf("%d\n", is_last);
      exit(0);
   }
   mine[0] = pool[0];
   mine[1] = pool[1];
   USE(mine);
}

int main(void)
{
   fill_pool();
   scrub();
   for (volatile int round = 0;; round++)
      serve(round == 2);
}
