// SPDX-License-Identifier: GPL-2.0-or-later
// A forking server. Each worker keeps 2,000 bytes of every request in one list and 500 in another.
// lint-flags: -Imemlab

#include <memlab.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3, ROUNDS = 8 };

struct {
   void* sessions;
   void* audit;
} server;
void* being_saved;
void* tables;

static void push(void** list, size_t size)
{
   void** node = malloc(size);
   *node = *list;
   *list = node;
}

static void serve(void)
{
   int served = 0;
   for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < (round < 4 ? 200 : 10); i++, served++) {
         push(&server.sessions, 2000);
         push(&server.audit, 500);
      }
      being_saved = round % 2 ? server.sessions : NULL;
      char label[40];
      snprintf(label, sizeof label, "%d requests", served);
      MEMLAB_CHECKPOINT(label);
   }
}

int main(void)
{
   tables = malloc(10 << 20);
   for (int i = 0; i < WORKERS; i++) {
      if (fork() == 0) {
         serve();
         return 0;
      }
   }
   while (wait(NULL) > 0)
      continue;
}
