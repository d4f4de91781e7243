// SPDX-License-Identifier: GPL-2.0-or-later
// A server in miniature: a steady grower, a cache that fills, a sawtooth, shared, lost and untouched memory.

#include "e2e/testing.h"
#include "memlab.h"

#include <unistd.h>

enum { ROUNDS = 12, SESSIONS_A_ROUND = 100, CACHE_SLOTS = 300, MIB = 1 << 20 };

typedef struct Session {
   struct Session* next;
   char* history;
} Session;

typedef struct Peer {
   long id[2];
   struct Peer* other;
} Peer;

static Session* volatile sessions;
static char* volatile cache[CACHE_SLOTS];
static char* volatile batch;
static char* volatile by_name;
static char* volatile by_age;
static char* volatile cursor;
static char* volatile spare;

OWN_FRAME static void open_session(void)
{
   Session* session = malloc(sizeof *session);
   *session = (Session){sessions, calloc(1, 1008)}; // the history
   sessions = session;
}

OWN_FRAME static void fill_cache(int round)
{
   for (int slot = 100 * round; slot < 100 * (round + 1) && slot < CACHE_SLOTS; slot++)
      cache[slot] = calloc(1, 2048);
}

OWN_FRAME static void collect_batch(int round)
{
   free(batch);
   batch = calloc((size_t)round % 3 + 1, 100000);
}

OWN_FRAME static void pair_peers(void)
{
   Peer* client = calloc(1, sizeof *client);
   client->other = calloc(1, sizeof *client);
   client->other->other = client;
   USE(client);
}

OWN_FRAME static void start(void)
{
   by_name = by_age = calloc(1, 50000);
   cursor = (char*)malloc(300) + 40;
   spare = malloc((size_t)MIB / 2);
}

OWN_FRAME static void touch_pages(void)
{
   static char pages[101 * 4096];
   for (size_t page = 1; page <= 100; page++)
      ((volatile char*)pages)[page * 4096] = 1;
}

OWN_FRAME long texture_create(size_t size)
{
   static long last;
   USE(size);
   return ++last;
}

OWN_FRAME void texture_release(long texture)
{
   USE(texture);
}

OWN_FRAME static void draw_frame(int round)
{
   long texture = texture_create((size_t)4 * MIB); // the texture
   if (round % 4)
      texture_release(texture);
}

int main(void)
{
   start();
   pair_peers();
   touch_pages();
   for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < SESSIONS_A_ROUND; i++)
         open_session();
      fill_cache(round);
      collect_batch(round);
      draw_frame(round);
      usleep(20000);
      MEMLAB_CHECKPOINT("round");
   }
   return 0;
}
