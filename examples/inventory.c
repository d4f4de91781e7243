// SPDX-License-Identifier: GPL-2.0-or-later
// A small program with four common memory problems: a leak, a peak, churn and a history that only grows.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ORDER_COUNT = 20000, ITEM_COUNT = 500, CATALOGUE_BYTES = 4 << 20 };

typedef struct Order {
   char* item;
   int quantity;
} Order;

typedef struct HistoryEntry {
   struct HistoryEntry* previous;
   char text[56];
} HistoryEntry;

HistoryEntry* history;
static int stock[ITEM_COUNT];

static void* checked(void* block)
{
   if (!block) {
      perror("inventory");
      exit(EXIT_FAILURE);
   }
   return block;
}

// The peak: the whole catalogue is in memory at once.
static void load_catalogue(void)
{
   unsigned char* text = checked(malloc(CATALOGUE_BYTES));
   memset(text, 'x', CATALOGUE_BYTES);
   for (int item = 0; item < ITEM_COUNT; item++)
      stock[item] = text[item];
   free(text);
}

// The churn: two short-lived blocks for every order.
static Order* parse_order(int number)
{
   char name[32];
   snprintf(name, sizeof name, "item-%d", number % ITEM_COUNT);
   Order* order = checked(malloc(sizeof *order));
   order->item = checked(strdup(name));
   order->quantity = number % 97;
   return order;
}

// The growth: still reachable, so not a leak, but never trimmed.
static void remember(const Order* order)
{
   HistoryEntry* entry = checked(malloc(sizeof *entry));
   snprintf(entry->text, sizeof entry->text, "%d of %s", order->quantity, order->item);
   entry->previous = history;
   history = entry;
}

static int handle_order(int number)
{
   Order* order = parse_order(number);
   if (order->quantity == 0)
      return 0; // NOLINT(clang-analyzer-unix.Malloc): the leak, an early return that forgets the order
   stock[number % ITEM_COUNT] -= order->quantity;
   remember(order);
   free(order->item);
   free(order);
   return 1;
}

int main(void)
{
   int handled = 0;
   load_catalogue();
   for (int number = 0; number < ORDER_COUNT; number++)
      handled += handle_order(number);
   printf("%d of %d orders handled\n", handled, ORDER_COUNT);
   return 0;
}
