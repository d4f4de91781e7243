// SPDX-License-Identifier: GPL-2.0-or-later
// A forking server with a grower, a sawtooth and a lost head. A second build frees much, and regresses a
// little.

#include "e2e/testing.h"
#include "memlab.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 2, ROUNDS = 9, MIB = 1 << 20 };

typedef struct Session {
   struct Session* next;
   char body[4088];
} Session;

static Session* volatile sessions;
static char* volatile batch;
static char* volatile cache[3];

OWN_FRAME static void open_session(void)
{
   Session* session = calloc(1, sizeof *session);
   session->next = sessions;
   sessions = session;
}

OWN_FRAME static void collect_batch(int round)
{
   free(batch);
   batch = calloc((size_t)round % 3 + 1, 100000);
}

OWN_FRAME static void fill_cache(int round)
{
   if (round < 3)
      cache[round] = calloc(1, 500000);
}

OWN_FRAME static void lose_head(void)
{
   char** head = calloc(3, 8);
   head[0] = malloc(5000000);
   USE(head);
}

OWN_FRAME static void lose_note(void)
{
   USE(malloc(1000));
}

#ifdef SECOND_BUILD
static char* volatile history;

OWN_FRAME static void remember(void)
{
   history = calloc(1, 30000);
}
#else
static char* volatile tables[5];

OWN_FRAME static void load_tables(void)
{
   tables[0] = malloc(100000);
   tables[1] = malloc(100000);
   tables[2] = malloc(100000);
   tables[3] = malloc(100000);
   tables[4] = malloc(100000);
}
#endif

static void work(void)
{
#ifdef SECOND_BUILD
   remember();
#else
   load_tables();
#endif
   for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < 4; i++)
         open_session();
      collect_batch(round);
      fill_cache(round);
      usleep(10000);
      MEMLAB_CHECKPOINT("round");
   }
}

OWN_FRAME static void map_arena(void)
{
   const size_t size = (size_t)8 * MIB;
   volatile char* arena = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   for (size_t at = 0; at < size; at += 4096)
      arena[at] = 1;
}

int main(void)
{
   for (int worker = 0; worker < WORKERS; worker++) {
      if (fork() == 0) {
         work();
         return 0;
      }
   }
   while (wait(NULL) > 0)
      continue;
   lose_head();
   lose_note();
   map_arena();
   return 0;
}
