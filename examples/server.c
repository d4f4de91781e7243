// SPDX-License-Identifier: GPL-2.0-or-later
// A server that leaks nothing and still grows. It also has three things that only look like growth: a large
// start-up, a cache that fills, and a batch that is flushed now and then. It runs until it is stopped.

#define _POSIX_C_SOURCE 200809L
#include <stdlib.h>
#include <time.h>

enum { TABLE_BYTES = 3 << 20, CACHE_SLOTS = 250, REQUESTS_PER_FLUSH = 330, PAUSE_NS = 10 * 1000 * 1000 };

typedef struct Node {
   struct Node* next;
   void* data;
} Node;

void* tables;
void* cache[CACHE_SLOTS];
Node* batch;
Node* sessions;

static void push(Node** list, void* data)
{
   Node* node = malloc(sizeof *node);
   if (!node)
      abort();
   *node = (Node){*list, data};
   *list = node;
}

// The growth: nothing ever closes a session.
static void open_session(void)
{
   push(&sessions, malloc(2000));
}

static void cache_reply(unsigned request)
{
   free(cache[request % CACHE_SLOTS]);
   cache[request % CACHE_SLOTS] = malloc(8000);
}

static void log_request(unsigned request)
{
   while (request % REQUESTS_PER_FLUSH == 0 && batch) {
      Node* written = batch;
      batch = written->next;
      free(written->data);
      free(written);
   }
   push(&batch, malloc(3000));
}

static void handle_request(unsigned request)
{
   open_session();
   cache_reply(request);
   log_request(request);
}

int main(void)
{
   tables = malloc(TABLE_BYTES);
   for (unsigned request = 0;; request++) {
      handle_request(request);
      nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
   }
}
