// SPDX-License-Identifier: GPL-2.0-or-later
// Its fork handler is older than the recorder's constructor, as a library's is, and waits for a thread that
// allocates from a new stack.

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t is_forking, has_allocated;
void* kept;

static void before_fork(void)
{
   sem_post(&is_forking);
   while (sem_wait(&has_allocated) != 0)
      continue;
}

static void register_handler(void)
{
   pthread_atfork(before_fork, NULL, NULL);
}

__attribute__((section(".preinit_array"), used)) static void (*const first_of_all)(void) = register_handler;

static void* allocate(void* unused)
{
   while (sem_wait(&is_forking) != 0)
      continue;
   kept = malloc(1001);
   sem_post(&has_allocated);
   return unused;
}

int main(void)
{
   pthread_t thread;
   if (pthread_create(&thread, NULL, allocate, NULL) != 0)
      return EXIT_FAILURE;
   if (fork() == 0)
      _exit(0);
   wait(NULL);
   return pthread_join(thread, NULL);
}
