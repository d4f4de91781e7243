// SPDX-License-Identifier: GPL-2.0-or-later
// Does a little of everything that the optional features watch, with known amounts. It takes one checkpoint
// while a thread waits, and forks a child. The argument is the path of plugin.so.

#include "memlab.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_ENTRIES = 500, ENTRY_SIZE = 200, ARENA_SIZE = 1 << 16, MAPPING_SIZE = 1 << 16 };

typedef struct Entry {
   struct Entry* next;
   char text[ENTRY_SIZE - sizeof(struct Entry*)];
} Entry;

Entry* g_cache;
void* g_grown;
void* g_chunk;
void* volatile g_sink;

static char* arena;
static size_t arena_used = 64;
static sigjmp_buf out_of_handler;
static pthread_barrier_t barrier;

void* pool_take(size_t size)
{
   arena_used += size + 64;
   return arena + arena_used - size;
}

void pool_give(void* chunk)
{
   (void)chunk;
}

static void fill_cache(void)
{
   for (int i = 0; i < N_ENTRIES; i++) {
      Entry* entry = calloc(1, sizeof *entry);
      entry->next = g_cache;
      g_cache = entry;
   }
}

static void grow(void)
{
   for (size_t size = 16; size <= 1 << 18; size *= 2)
      g_grown = memset(realloc(g_grown, size), 1, size); // NOLINT(bugprone-suspicious-realloc-usage)
}

static void lose_in_handler(int number)
{
   g_sink = malloc(1001); // NOLINT(bugprone-signal-handler): raised at a safe point
   g_sink = NULL;
   siglongjmp(out_of_handler, number); // NOLINT(bugprone-signal-handler)
}

static void* lose_in_thread(void* unused)
{
   g_sink = malloc(1002);
   g_sink = NULL;
   pthread_barrier_wait(&barrier);
   pthread_barrier_wait(&barrier);
   return unused;
}

static void use_plugin(const char* path)
{
   void* plugin = dlopen(path, RTLD_NOW);
   g_sink = ((void* (*)(size_t))dlsym(plugin, "plugin_make"))(1003);
   g_sink = NULL;
   dlclose(plugin);
}

static void lose_elsewhere(void)
{
   g_chunk = pool_take(300);
   pool_give(pool_take(301));
   g_sink = pool_take(302);
   g_sink = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   g_sink = NULL;
}

static void lose_in_child(void)
{
   g_sink = malloc(1004);
   g_sink = NULL;
}

int main(int argc, char** argv)
{
   if (argc != 2)
      return 2;
   pthread_t thread;
   arena = malloc(ARENA_SIZE);
   fill_cache();
   grow();
   signal(SIGUSR1, lose_in_handler);
   if (!sigsetjmp(out_of_handler, 1))
      raise(SIGUSR1);
   use_plugin(argv[1]);
   use_plugin(argv[1]);
   lose_elsewhere();
   pthread_barrier_init(&barrier, NULL, 2);
   pthread_create(&thread, NULL, lose_in_thread, NULL);
   pthread_barrier_wait(&barrier);
   MEMLAB_CHECKPOINT("busy");

   pid_t child = fork();
   if (child == 0) {
      lose_in_child();
      MEMLAB_CHECKPOINT("child");
      _exit(0);
   }
   int status;
   waitpid(child, &status, 0);
   pthread_barrier_wait(&barrier);
   pthread_join(thread, NULL);
   return status != 0;
}
