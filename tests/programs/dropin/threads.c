// SPDX-License-Identifier: GPL-2.0-or-later
// Holds blocks from threads that are alive at exit, finished, unjoined and detached, and from their TLS.
// With the argument "worker-exits", a second thread calls exit while main waits.
#include "dropin.h"

#include <pthread.h>
#include <semaphore.h>

static __thread void* volatile thread_root;
static pthread_key_t key;
static sem_t parked;

FRAME void lose(size_t size)
{
   used(malloc(size));
}

FRAME void* stay_alive(void* argument)
{
   void* volatile in_frame = malloc(101 + (size_t)argument);
   thread_root = malloc(102 + (size_t)argument);
   pthread_setspecific(key, malloc(103 + (size_t)argument));
   lose(104 + (size_t)argument);
   scrub();
   sem_post(&parked);
   while (in_frame != NULL)
      pause();
   return NULL;
}

FRAME void* finish(void* argument)
{
   void* volatile in_frame = malloc(201 + (size_t)argument);
   thread_root = malloc(202 + (size_t)argument);
   used(in_frame);
   return NULL;
}

FRAME void* end_process(void* argument)
{
   void* volatile in_frame = malloc(301);
   used(in_frame);
   exit(argument != NULL);
}

FRAME pthread_t start(void* (*body)(void*), void* argument, pthread_attr_t* attributes)
{
   pthread_t thread;
   REQUIRE(pthread_create(&thread, attributes, body, argument) == 0);
   return thread;
}

// The word below the supplied stack is ordinary data, although it lies under that thread's stack pointer.
FRAME void start_on_own_stack(void)
{
   enum { STACK_PAGES = 64 };
   pthread_attr_t attributes;
   char* area = (char*)map_pages(STACK_PAGES + 1);
   store(area, 0, malloc(401));
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, area + PAGE, (size_t)STACK_PAGES * PAGE);
   start(stay_alive, (void*)10, &attributes);
   sem_wait(&parked);
}

int main(int argc, char** argv)
{
   sem_init(&parked, 0, 0);
   pthread_key_create(&key, NULL);
   thread_root = malloc(501);
   start(stay_alive, NULL, NULL);
   sem_wait(&parked);
   start_on_own_stack();
   pthread_t ender = 0;
   void* volatile in_frame = malloc(502);
   used(in_frame);
   pthread_t first = start(finish, NULL, NULL);
   pthread_t second = start(finish, (void*)10, NULL);
   pthread_join(first, NULL);
   pthread_join(second, NULL);
   if (argc > 1 && strcmp(argv[1], "worker-exits") == 0) {
      pthread_attr_t fresh_stack;
      pthread_attr_init(&fresh_stack);
      pthread_attr_setstacksize(&fresh_stack, (size_t)64 * PAGE);
      ender = start(end_process, NULL, &fresh_stack);
      pthread_join(ender, NULL);
   }
   return 0;
}
