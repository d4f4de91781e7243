// SPDX-License-Identifier: GPL-2.0-or-later
// Ends deep in frames whose slots held heap pointers before. Blocks of 1xx bytes are still held, because the
// same pointer was written to the same slot again. Those of 2xx bytes are lost, and only stale slots remain.

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <unistd.h>

#include "testing.h"

enum { HOT_CALLS = 100000, SLOTS = 40 };

typedef enum { BY_CALLEE, BY_INDEX, BY_MEMCPY, BY_KERNEL, BY_OTHER_THREAD, DIRECTLY, N_WAYS } Way;

static uintptr_t hidden[N_WAYS]; // inverted, and so no pointers
static volatile size_t middle = SLOTS / 2;
static volatile size_t pointer_size = sizeof(void*);
static int channel[2];
static sem_t is_parked;

// Fills the stack below the caller with the address.
OWN_FRAME static void soil(uintptr_t inverted)
{
   void* volatile slots[2048];
   for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
      slots[i] = (void*)~inverted;
}

OWN_FRAME static uintptr_t allocate_inverted(size_t size)
{
   return ~(uintptr_t)malloc(size);
}

OWN_FRAME static void fetch(void* volatile* slot, Way way)
{
   *slot = (void*)~hidden[way];
}

static void* fetch_for_other_thread(void* slot)
{
   *(void* volatile*)slot = (void*)~hidden[BY_OTHER_THREAD];
   return NULL;
}

OWN_FRAME static void fetch_with_library(void* slot, Way way)
{
   static void* volatile source;
   source = (void*)~hidden[way];
   if (way == BY_MEMCPY)
      memcpy(slot, (void*)&source, pointer_size);
   else if (write(channel[1], (void*)&source, pointer_size) < 0 || read(channel[0], slot, pointer_size) < 0)
      abort();
   source = NULL;
}

static void go_on(Way way);

OWN_FRAME static void hold(Way way)
{
   void* volatile slots[SLOTS];
   pthread_t thread;
   if (way == BY_CALLEE)
      fetch(&slots[SLOTS - 3], way);
   else if (way == BY_INDEX)
      slots[middle] = (void*)~hidden[way];
   else if (way == DIRECTLY)
      slots[5] = (void*)~hidden[way];
   else if (way != BY_OTHER_THREAD)
      fetch_with_library((void*)&slots[middle], way);
   else if (pthread_create(&thread, NULL, fetch_for_other_thread, (void*)&slots[middle]) == 0)
      pthread_join(thread, NULL);
   go_on(way + 1);
   USE(slots);
}

// Each of these runs often with nothing to do, and then a last time over the pointers to a lost block.
#define DISPATCHER(name, size, next)               \
   OWN_FRAME static void name(const char* command) \
   {                                               \
      char line[size];                             \
      memcpy(line, command, strlen(command) + 1);  \
      USE(line);                                   \
      if (line[0] == 'q')                          \
         next;                                     \
      USE(line);                                   \
   }

OWN_FRAME static void dispatch_often(void (*dispatch)(const char*), int n_calls, size_t lost_size)
{
   for (int i = 0; i < n_calls; i++)
      dispatch("nop");
   soil(allocate_inverted(lost_size));
   dispatch("q");
   USE(n_calls);
}

static void exit_in_handler(int signal)
{
   exit(signal != SIGUSR1);
}

OWN_FRAME static void exit_under_signal_frame(void)
{
   soil(allocate_inverted(204));
   raise(SIGUSR1);
}

DISPATCHER(dispatch_big, 8000, exit_under_signal_frame())
DISPATCHER(dispatch_medium, 512, dispatch_often(dispatch_big, 1000, 203))
DISPATCHER(dispatch_small, 48, dispatch_often(dispatch_medium, HOT_CALLS, 202))

OWN_FRAME static void go_on(Way way)
{
   if (way == N_WAYS) {
      dispatch_often(dispatch_small, HOT_CALLS, 201);
   } else {
      hidden[way] = allocate_inverted(101 + way);
      soil(hidden[way]);
      hold(way);
   }
   USE(way);
}

DISPATCHER(dispatch_in_thread, 200, (sem_post(&is_parked), pause()))

static void* work(void* argument)
{
   dispatch_often(dispatch_in_thread, HOT_CALLS, 205);
   return argument;
}

// Coroutines whose stacks are carved out of this one. The second's gap lies over the first's frame.
static jmp_buf scheduler, tasks[2];

OWN_FRAME static void run_task(int id)
{
   char* volatile name = strdup(id ? "second" : "first");
   if (!setjmp(tasks[id]))
      longjmp(scheduler, 1);
   printf("%s ", name ? name : "NULL");
   free(name);
   longjmp(scheduler, 1);
}

OWN_FRAME static void spawn(int id)
{
   char gap[(id + 1) * 65536];
   USE(gap);
   run_task(id);
   USE(gap);
}

OWN_FRAME static void run_coroutines(void)
{
   static int step;
   for (step = 0; step < 4; step++)
      if (!setjmp(scheduler))
         step < 2 ? spawn(step) : longjmp(tasks[step - 2], 1);
}

OWN_FRAME static int finds_in_unwritten_frame(uintptr_t inverted)
{
   volatile uintptr_t slots[SLOTS];
   USE(slots);
   return ~slots[middle] == inverted; // NOLINT(clang-analyzer-core.*)
}

int main(void)
{
   pthread_t thread;
   signal(SIGUSR1, exit_in_handler);
   run_coroutines();
   uintptr_t inverted = allocate_inverted(1);
   soil(inverted);
   puts(finds_in_unwritten_frame(inverted) ? "unchanged" : "changed");
   free((void*)~inverted);
   if (pipe(channel) != 0 || sem_init(&is_parked, 0, 0) != 0 ||
      pthread_create(&thread, NULL, work, NULL) != 0)
      return 2;
   sem_wait(&is_parked);
   go_on(0);
   return 2;
}
