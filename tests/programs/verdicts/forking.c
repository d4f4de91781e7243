// SPDX-License-Identifier: GPL-2.0-or-later
// Forks while another thread holds blocks of under 1000 bytes. The child starts a thread on that one's stack.
// The first argument is the library made from plugin_variable.c.

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "held.h"

static __thread void* volatile thread_variable;
static sem_t is_parked;
static void (*hold_in_plugin)(size_t size);

OWN_FRAME static void lose(size_t size)
{
   void* volatile copies[64];
   copies[0] = malloc(size);
   for (int i = 1; i < 64; i++)
      copies[i] = copies[0];
}

static void* hold(void* leaks)
{
   void** volatile in_frame = malloc(101);
   void* in_register = malloc(102);
   *in_frame = malloc(103);
   thread_variable = malloc(104);
   hold_in_plugin(105);
   if (leaks)
      lose(1001);
   sem_post(&is_parked);
   pause();
   USE(in_register);
   return in_frame;
}

static void* do_nothing(void* argument)
{
   scrub();
   return argument;
}

int main(int argc, char** argv)
{
   pthread_t thread;
   int status;
   MUST(hold_in_plugin = dlsym(dlopen(argv[1], RTLD_NOW), "hold_in_plugin"));
   MUST(sem_init(&is_parked, 0, 0) == 0 && pthread_create(&thread, NULL, hold, argv[2]) == 0);
   sem_wait(&is_parked);
   pid_t child = fork();
   if (child == 0) {
      MUST(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
      if (argc > 2)
         lose(1002);
      return 0;
   }
   MUST(waitpid(child, &status, 0) == child);
   printf("%d %d\n", child, WEXITSTATUS(status));
   return 0;
}
