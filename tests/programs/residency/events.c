// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates in a known order, and then waits, spins, forks or floods, for the event log to record.

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void* volatile kept[4];

static void* allocate_in_thread(void* unused)
{
   kept[1] = malloc(5004);
   return unused;
}

OWN_FRAME static void story(void)
{
   void* block = malloc(5001); // the first block
   USE(block);
   block = realloc(block, 5002);
   block = realloc(block, 9000);
   block = realloc(block, 5003);
   printf("%p\n", block);
   free(block);
   pthread_t thread;
   pthread_create(&thread, NULL, allocate_in_thread, NULL);
   pthread_join(thread, NULL);
}

static void flood(size_t count)
{
   for (size_t i = 1; i <= count; i++) {
      kept[2] = malloc(i);
      free(kept[2]);
   }
}

static void fork_child(void)
{
   pid_t child = fork();
   if (child == 0) {
      free(kept[0]);
      kept[3] = malloc(5005);
      exit(0);
   }
   waitpid(child, NULL, 0);
   printf("%d\n", child);
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   kept[0] = malloc(5000);
   if (mode_is(argv, "story"))
      story();
   if (mode_is(argv, "fork"))
      fork_child();
   if (mode_is(argv, "close-all"))
      for (int fd = 3; fd < 1024; fd++)
         close(fd);
   if (mode_is(argv, "flood") || mode_is(argv, "close-all"))
      flood(20000);
   if (mode_is(argv, "wait") || mode_is(argv, "spin")) {
      puts("ready");
      kept[1] = malloc(5006);
      while (mode_is(argv, "spin"))
         USE(0);
      pause();
   }
   return 0;
}
