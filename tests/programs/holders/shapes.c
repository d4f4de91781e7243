// SPDX-License-Identifier: GPL-2.0-or-later
// Exits with memory held in each way that holders tell apart. The argument picks the scene.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct Entry {
   struct Entry* next;
   void* value;
} Entry;

typedef struct Pair {
   struct Pair *left, *right;
   long key;
} Pair;

Entry** g_cache; // declares g_cache
struct {
   long count;
   void* names;
   void* slots[4];
   void *asked, *answered;
} g_state;
Entry* g_list;
Pair *g_tree, *g_first, *g_last;
void *g_a, *g_b;
char* g_cursor;
static __thread void* t_buffer;
static pthread_barrier_t ready;

static void* xmalloc(size_t size)
{
   return calloc(1, size);
}

static void* make_reply(void)
{
   return xmalloc(100); // allocates replies
}

static void cache_put(int key)
{
   Entry* entry = xmalloc(sizeof *entry); // allocates entries
   *entry = (Entry){g_cache[key % 64], make_reply()};
   g_cache[key % 64] = entry;
}

static void cache(void)
{
   g_cache = xmalloc(64 * sizeof(Entry*)); // allocates the table
   for (int key = 0; key < 20000; key++)
      cache_put(key);
}

static void members(void)
{
   static void* in_function;
   in_function = malloc(500);
   g_state.names = malloc(3000);
   for (int i = 0; i < 4; i++)
      g_state.slots[i] = malloc(200);
   g_state.asked = make_reply();
   g_state.answered = make_reply();
   (void)in_function;
}

static Pair* grow_tree(int depth)
{
   Pair* pair = malloc(sizeof *pair);
   *pair = (Pair){depth ? grow_tree(depth - 1) : NULL, depth ? grow_tree(depth - 1) : NULL, 0};
   return pair;
}

static void folding(void)
{
   for (int i = 0; i < 1000000; i++) {
      Entry* entry;
      if (i % 3 == 0)
         entry = malloc(sizeof *entry);
      else
         entry = calloc(1, sizeof *entry);
      *entry = (Entry){g_list, NULL};
      g_list = entry;
   }
   g_tree = grow_tree(9);
}

static void sharing(void)
{
   Entry* both = malloc(sizeof *both);
   *both = (Entry){NULL, malloc(5000)};
   Entry* own = malloc(sizeof *own);
   *own = (Entry){both, NULL};
   g_a = own;
   g_b = both;
   for (int i = 0; i < 1000; i++) {
      Pair* pair = malloc(sizeof *pair);
      *pair = (Pair){g_last, NULL, i};
      *(g_last ? &g_last->right : &g_first) = pair;
      g_last = pair;
   }
}

static void* work(void* common)
{
   prctl(PR_SET_NAME, "work\ner");
   void* volatile mine = malloc(7000);
   void* volatile borrowed = common;
   t_buffer = malloc(6000);
   pthread_barrier_wait(&ready);
   while (mine && borrowed)
      pause();
   return NULL;
}

static void borrow_and_exit(void* volatile from_caller, void* volatile from_global)
{
   exit(from_caller == from_global);
}

static void roots(void)
{
   void** mapping = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   mapping[3] = malloc(9000);
   t_buffer = malloc(8000);
   g_a = malloc(4000);
   void* volatile local = malloc(5000);
   void** volatile common = malloc(8);
   *common = malloc(3000);
   pthread_t thread;
   pthread_barrier_init(&ready, NULL, 2);
   pthread_create(&thread, NULL, work, common);
   pthread_barrier_wait(&ready);
   borrow_and_exit(local, g_a);
}

static void lose_ring(int length)
{
   Pair* first = xmalloc(sizeof *first);
   Pair* last = first;
   for (int i = 1; i < length; i++)
      last = last->right = xmalloc(sizeof *last); // allocates the ring
   last->right = first;
}

static void lost(void)
{
   lose_ring(100);
   Entry* no_cycle = xmalloc(sizeof *no_cycle);
   no_cycle->value = xmalloc(10);
   g_cursor = (char*)xmalloc(300) + 40;
   g_list = xmalloc(sizeof *g_list); // allocates the owner
   g_list->value = (char*)xmalloc(200) + 70;
}

static void selfish(void)
{
   Pair* empty_list = malloc(sizeof *empty_list);
   *empty_list = (Pair){empty_list, empty_list, 0};
   Entry* own_owner = malloc(sizeof *own_owner);
   *own_owner = (Entry){NULL, own_owner};
}

static void peak(void)
{
   for (int i = 0; i < 50; i++) {
      Entry* entry = malloc(sizeof *entry);
      *entry = (Entry){g_list, malloc(100000)};
      g_list = entry;
   }
   while (g_list) {
      Entry* entry = g_list;
      free(entry->value);
      g_list = entry->next;
      free(entry);
   }
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } scenes[] = {{"cache", cache}, {"members", members}, {"folding", folding}, {"sharing", sharing},
      {"roots", roots}, {"lost", lost}, {"selfish", selfish}, {"peak", peak}};
   for (int argument = 1; argument < argc; argument++)
      for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++)
         if (strcmp(argv[argument], scenes[i].name) == 0)
            scenes[i].run();
   return 0;
}
