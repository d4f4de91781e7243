// SPDX-License-Identifier: GPL-2.0-or-later
// Things that real programs do and that a profiler could trip over. The first argument picks one.

#include "memlab.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

void* volatile g_kept;

// As servers do to set their title in ps.
static void overwrite_environment(void)
{
   extern char** environ; // NOLINT(readability-redundant-declaration)
   for (char** variable = environ; *variable; variable++)
      memset(*variable, 0, strlen(*variable));
   MEMLAB_CHECKPOINT(NULL);
   CALLGRIND_DUMP_STATS;
   if (fork() == 0) {
      g_kept = malloc(1);
      _exit(0);
   }
   wait(NULL);
}

// As a database does that maps more than its file has so far.
static void point_past_end_of_file(void)
{
   int fd = open("data", O_RDWR | O_CREAT, 0600);
   if (write(fd, "data", 4) != 4)
      exit(1);
   char* file = mmap(NULL, 1 << 20, PROT_READ, MAP_SHARED, fd, 0);
   char** cursor = malloc(1001);
   *cursor = file + (1 << 19);
   g_kept = cursor;
}

static void load_plugin(const char* path)
{
   g_kept = dlopen(path, RTLD_NOW);
   puts("the C library allocates a buffer for this");
}

static void dump_graph(void)
{
   CALLGRIND_DUMP_STATS;
   puts("still running");
}

static void lose_moved_chunk(char* arena)
{
   VALGRIND_MEMPOOL_ALLOC(arena, arena + 3000, 50);
   VALGRIND_MEMPOOL_CHANGE(arena, arena + 3000, arena + 3500, 60);
}

static void move_chunks(void)
{
   static char arena[4096];
   memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
   VALGRIND_CREATE_MEMPOOL(arena, 0, 0);
   VALGRIND_MEMPOOL_ALLOC(arena, arena + 100, 200);
   VALGRIND_MEMPOOL_CHANGE(arena, arena + 100, arena + 1000, 300);
   VALGRIND_MEMPOOL_TRIM(arena, arena + 1100, 150);
   VALGRIND_MEMPOOL_FREE(arena, arena + 1100);
   VALGRIND_MALLOCLIKE_BLOCK(arena + 2000, 400, 0, 0);
   VALGRIND_RESIZEINPLACE_BLOCK(arena + 2000, 400, 10, 0);
   VALGRIND_FREELIKE_BLOCK(arena + 2000, 0);
   g_kept = malloc(40);
   VALGRIND_RESIZEINPLACE_BLOCK(g_kept, 40, 20, 0);
   free(g_kept);
   lose_moved_chunk(arena);
   printf("%zu lost\n", MEMLAB_LEAK_SCOPE_END(scope, NULL));
}

void leaf(void)
{
}

static void descend(int depth) // NOLINT(misc-no-recursion)
{
   leaf();
   if (depth > 1)
      descend(depth - 1);
}

int main(int argc, char** argv)
{
   if (argc < 2)
      return 2;
   if (strcmp(argv[1], "environment") == 0)
      overwrite_environment();
   else if (strcmp(argv[1], "mapped-file") == 0)
      point_past_end_of_file();
   else if (strcmp(argv[1], "plugin") == 0)
      load_plugin(argv[2]);
   else if (strcmp(argv[1], "dump") == 0)
      dump_graph();
   else if (strcmp(argv[1], "move") == 0)
      move_chunks();
   else
      descend(atoi(argv[2])); // NOLINT(cert-err34-c)
   return 0;
}
