// SPDX-License-Identifier: GPL-2.0-or-later
// Prints the addresses of its blocks and then stays busy for vgdb. Each input byte is an order:
// 'l' loses one more list, 'f' frees a block, anything else ends the program.
#include "dropin.h"

#include <poll.h>

static void* volatile held_root;
static void* volatile interior_root;
static void* volatile counted_root;
static void* volatile spare;

static void announce(const char* name, void* block)
{
   printf("%s %p\n", name, block);
}

FRAME void lose_list(void)
{
   void* tail = calloc(1, 32);
   void* middle = calloc(1, 48);
   void* head = calloc(1, 640);
   store(middle, 0, tail);
   store(head, 0, middle);
   announce("tail", tail);
   announce("middle", middle);
   announce("head", head);
}

FRAME void hold_blocks(void)
{
   held_root = calloc(1, 160);
   void* child = calloc(1, 176);
   store(held_root, 2, child);
   interior_root = inside(child, 24);
   uint64_t* counted = (uint64_t*)calloc(1, 208);
   counted[0] = 200;
   counted_root = counted + 1;
   spare = malloc(16);
   announce("held", held_root);
   announce("child", child);
   announce("counted", counted);
}

// vgdb is noticed between translated blocks, so the wait must not be one long system call.
FRAME char next_order(void)
{
   struct pollfd input = {STDIN_FILENO, POLLIN, 0};
   char order = 0;
   REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
   while (poll(&input, 1, 2) <= 0)
      for (volatile int spin = 0; spin < 20000; spin++) {
      }
   return (char)(read(STDIN_FILENO, &order, 1) == 1 ? order : 0);
}

int main(void)
{
   setvbuf(stdout, NULL, _IONBF, 0);
   hold_blocks();
   for (char order = 'l'; order == 'l' || order == 'f'; order = next_order()) {
      if (order == 'l')
         lose_list();
      else
         free(spare);
      scrub();
   }
   return 0;
}
