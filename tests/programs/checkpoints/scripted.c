// SPDX-License-Identifier: GPL-2.0-or-later
// Does what its arguments say, one step each. Its heap holds nothing but what the steps ask for.
// lint-flags: -Imemlab

#include "e2e/testing.h"

#include <inttypes.h>
#include <memlab.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct Node {
   struct Node* next;
} Node;

Node* kept;

OWN_FRAME static void keep(size_t count, size_t size)
{
   for (size_t i = 0; i < count; i++) {
      Node* node = malloc(size);
      node->next = kept;
      kept = node;
   }
}

OWN_FRAME static void drop_all(void)
{
   while (kept) {
      Node* next = kept->next;
      free(kept);
      kept = next;
   }
}

OWN_FRAME static void leak(size_t size)
{
   USE(malloc(size));
}

static size_t now_ms(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (size_t)now.tv_sec * 1000 + (size_t)now.tv_nsec / 1000000;
}

// Neither allocates nor, for long stretches, makes a system call.
static void spin(size_t ms)
{
   for (size_t end = now_ms() + ms; now_ms() < end;)
      for (size_t i = 0; i < 1000000; i++)
         USE(i);
}

// A stack for each bit pattern, which makes the profile large.
OWN_FRAME static void keep_at_many_sites(size_t depth) // NOLINT(misc-no-recursion)
{
   if (depth == 0) {
      keep(1, 64);
      return;
   }
   keep_at_many_sites(depth - 1);
   keep_at_many_sites(depth - 1);
   USE(depth);
}

static void wait_for_line(void)
{
   char character;
   puts("waiting");
   while (read(0, &character, 1) == 1 && character != '\n') {
   }
}

// The child takes the next steps, and the parent those after them.
static char** fork_for(char** step, size_t n_steps)
{
   pid_t child = fork();
   if (child == 0) {
      step[n_steps + 1] = NULL;
      return step;
   }
   int status;
   waitpid(child, &status, 0);
   printf("child %d status %d\n", child, WEXITSTATUS(status));
   return step + n_steps;
}

// The new program takes the steps that follow.
static void exec_for(char** step, char* program)
{
   *step = program;
   execv(program, step);
}

static void print_totals(void)
{
   struct memlab_totals totals;
   memset(&totals, 1, sizeof totals);
   int known = MEMLAB_GET_TOTALS(&totals);
   printf("%d: %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", known, totals.live,
      totals.live_blocks, totals.peak, totals.peak_blocks, totals.allocated, totals.allocations);
}

static int is(const char* step, const char* verb)
{
   return strcspn(step, " ") == strlen(verb) && strncmp(step, verb, strlen(verb)) == 0;
}

static void take_header_step(const char* step, const char* text)
{
   if (is(step, "checkpoint"))
      printf("checkpoint %zu\n", MEMLAB_CHECKPOINT(text));
   else if (is(step, "bad-label"))
      printf("checkpoint %zu\n", MEMLAB_CHECKPOINT((const char*)opaque(8)));
   else if (is(step, "start"))
      printf("was on: %d\n", MEMLAB_START_PROFILING());
   else if (is(step, "stop"))
      printf("was on: %d\n", MEMLAB_STOP_PROFILING());
   else if (is(step, "totals"))
      print_totals();
   else if (is(step, "monitor"))
      VALGRIND_MONITOR_COMMAND(text);
   else
      abort();
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   for (char** step = argv + 1; *step; step++) {
      char* text = strchr(*step, ' ') ? strchr(*step, ' ') + 1 : NULL;
      char* rest = "";
      size_t first = text ? strtoul(text, &rest, 10) : 0;
      if (is(*step, "keep"))
         keep(first, strtoul(rest, NULL, 10));
      else if (is(*step, "sites"))
         keep_at_many_sites(first);
      else if (is(*step, "resize"))
         kept = realloc(kept, first); // NOLINT(bugprone-suspicious-realloc-usage)
      else if (is(*step, "drop"))
         drop_all();
      else if (is(*step, "leak"))
         leak(first);
      else if (is(*step, "spin"))
         spin(first);
      else if (is(*step, "wait"))
         wait_for_line();
      else if (is(*step, "say"))
         printf("%zu\n", first);
      else if (is(*step, "fork"))
         step = fork_for(step, first);
      else if (is(*step, "exec"))
         exec_for(step, text ? text : argv[0]);
      else if (is(*step, "file-size"))
         setrlimit(RLIMIT_FSIZE, &(struct rlimit){first ? first : RLIM_INFINITY, RLIM_INFINITY});
      else if (is(*step, "leave"))
         USE(chdir("/"));
      else
         take_header_step(*step, text);
   }
   return 0;
}
