// SPDX-License-Identifier: GPL-2.0-or-later
// Loses blocks in ways that the generated cases do not. A block's size tells its scene.
// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-deadcode.DeadStores)

#define _GNU_SOURCE
#include "memlab.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
   int number;
   char* name;
} Connection;

typedef struct {
   Connection* current;
} Server;

typedef struct Node {
   struct Node *next, *previous;
} Node;

typedef unsigned long Wide __attribute__((vector_size(16), aligned(4), may_alias));

static Connection connections[4];
static Connection* open_connection;
static Server* server;
static Node* list;
static char *shared, *smudged, *wide_from[4], *wide_to[4], *aligned;
static __thread char* scratch;

static void set_name(Connection* conn, size_t size)
{
   conn->name = malloc(size); // renamed
}

static void close_connection(Connection* conn)
{
   free(conn); // closed
}

// One site, lost five times by renaming and twice by closing.
static void two_ways(void)
{
   for (int i = 0; i < 7; i++) {
      open_connection = calloc(1, sizeof(Connection));
      set_name(open_connection, 101);
      if (i < 5) {
         set_name(open_connection, 1);
         free(open_connection->name);
         free(open_connection);
      } else {
         close_connection(open_connection);
      }
   }
}

static void reset(Server* owner)
{
   owner->current->name = NULL; // two steps
}

static void names(void)
{
   server = malloc(sizeof *server);
   server->current = calloc(1, sizeof(Connection));
   server->current->name = malloc(102);
   reset(server);
   connections[2].name = malloc(103);
   connections[2].name = NULL; // in an array
}

static int take_and_fail(Connection* conn, int fails)
{
   char* name = conn->name;
   conn->name = NULL; // taken
   if (fails)
      return -1; // early return
   free(name);
   return 0;
}

static void loop(void)
{
   char* line;
   for (int i = 0; i < 3000; i++)
      line = malloc(105); // each round
   free(line);
}

// The oldest node is the one that the search calls definitely lost, but the list's head is the newest.
static void cycle(void)
{
   for (int i = 0; i < 3; i++) {
      Node* node = calloc(1, 106);
      node->next = list;
      if (list)
         list->previous = node;
      list = node;
   }
}

static void byte_by_byte(void)
{
   smudged = malloc(107); // smudged
   for (size_t i = 0; i < sizeof smudged; i++)
      ((volatile char*)&smudged)[i] = 0;
}

static void moves(void)
{
   wide_from[1] = malloc(108);
   *(Wide*)wide_to = *(Wide*)wide_from;
   wide_from[1] = NULL;
   *(Wide*)wide_to = (Wide){0}; // wide store

   __atomic_store_n(&shared, (char*)malloc(109), __ATOMIC_SEQ_CST);
   __sync_bool_compare_and_swap(&shared, NULL, NULL);
   __sync_bool_compare_and_swap(&shared, shared, NULL); // swapped

   if (posix_memalign((void**)&aligned, 64, 110) == 0)
      aligned = NULL; // was aligned
}

static void tables(size_t size)
{
   char** table = calloc(size, 1);
   table[size / sizeof *table / 2] = malloc(111);
   memset(table, 0, size); // cleared
   free(table);

   table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   table[3] = malloc(112);
   void* place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   table = mremap(table, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
   munmap(table, size); // unmapped
}

// Its free must not read the page.
static void guarded(size_t page)
{
   char** block = aligned_alloc(page, 2 * page);
   block[0] = malloc(1);
   free(block[0]);
   mprotect(block, page, PROT_NONE);
   free(block);
}

static void* work(void* argument)
{
   scratch = malloc(113); // thread's variable
   return argument ? NULL : malloc(114);
}

static int join_and_fail(void)
{
   pthread_t thread;
   void* result;
   pthread_create(&thread, NULL, work, NULL);
   if (pthread_join(thread, &result) == 0)
      return -1; // joined
   return 0;
}

static void* idle(void* argument)
{
   return argument;
}

int main(int argc, char** argv)
{
   two_ways();
   names();
   connections[0].name = malloc(104);
   take_and_fail(&connections[0], argc);
   loop();
   cycle();
   list = NULL; // head dropped
   byte_by_byte();
   moves();
   tables(16 << 10);
   guarded(sysconf(_SC_PAGESIZE));
   join_and_fail();
   // The next thread gets the first one's stack, and clears its variables.
   pthread_t thread;
   pthread_create(&thread, NULL, idle, NULL);
   pthread_join(thread, NULL);
   if (argv[1]) {
      MEMLAB_CHECKPOINT("lost");
      if (fork() > 0)
         wait(NULL);
   }
   return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-deadcode.DeadStores)
