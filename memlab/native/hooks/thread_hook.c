// SPDX-License-Identifier: GPL-2.0-or-later
// The hook on pthread_create, which numbers the threads in order and learns the sizes of their stacks.

#include <pthread.h>

#include "common/system/calls.h"
#include "native/halting/halting.h"
#include "native/hooks/real.h"
#include "native/recording/state.h"

// The new thread gets the program's own argument, so that glibc's descriptor of the thread holds it as it
// always does. All else is in a launch, and each launch has a start routine of its own that knows it.
enum { N_LAUNCHES = 64 };

typedef void* Routine(void* argument);
typedef int Create(pthread_t* thread, const pthread_attr_t* attributes, Routine* routine, void* argument);

typedef struct {
   Routine* routine; // NULL while the launch is free
   SizeT stack_size;
   UInt number;
} Launch;

static Launch launches[N_LAUNCHES];

static NEVER_INLINE Routine* begin_thread(Launch* launch)
{
   Launch own = *launch;
   __atomic_store_n(&launch->routine, NULL, __ATOMIC_RELEASE);
   recording_note_new_thread(own.number, own.stack_size);
   if (this_thread.thread)
      this_thread.thread->routine = (Addr)own.routine;
   return own.routine;
}

#define DEFINE_ROUTINE(number)                             \
   static void* start_##number(void* argument)             \
   {                                                       \
      return begin_thread(&launches[0##number])(argument); \
   }
#define LIST_ROUTINE(number) start_##number,

FOR_64(DEFINE_ROUTINE, 0)
static Routine* const routines[N_LAUNCHES] = {FOR_64(LIST_ROUTINE, 0)};

static Launch* take_launch(Routine* routine)
{
   for (Launch* launch = launches; launch < launches + N_LAUNCHES; launch++) {
      Routine* none = NULL;
      if (__atomic_compare_exchange_n(
             &launch->routine, &none, routine, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
         return launch;
   }
   return NULL;
}

// The threads that hold the launches only need a moment on a CPU. If they get none, as under a real-time
// policy, this one starts unseen, and gets its number when it first allocates.
static Launch* wait_for_launch(Routine* routine)
{
   enum { ATTEMPTS = 100 };
   Launch* launch = take_launch(routine);
   for (UInt i = 0; !launch && i < ATTEMPTS; i++) {
      SYSTEM_CALL(sched_yield);
      launch = take_launch(routine);
   }
   return launch;
}

static SizeT stack_size_of(const pthread_attr_t* attributes)
{
   pthread_attr_t defaults;
   size_t size = 0;
   pthread_attr_init(&defaults);
   pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
   pthread_attr_destroy(&defaults);
   return size;
}

// A walk of the stack and a halt each take some KiB, which a small stack may not have to spare. glibc's
// attributes can be copied, as long as only one of the two is destroyed.
static const pthread_attr_t* with_room_for_us(const pthread_attr_t* attributes, pthread_attr_t* copy)
{
   enum { LARGEST_SMALL_STACK = 256 << 10, ROOM = 32 << 10 };
   void* low = NULL;
   size_t given = 0;
   if (!attributes || stack_size_of(attributes) > LARGEST_SMALL_STACK)
      return attributes;
   // glibc keeps the stack's end, which is 0 unless the program has brought its own stack.
   pthread_attr_getstack(attributes, &low, &given);
   if (low && (Addr)low + given != 0)
      return attributes;
   *copy = *attributes;
   pthread_attr_setstacksize(copy, stack_size_of(attributes) + ROOM);
   return copy;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int pthread_create(
   pthread_t* thread, const pthread_attr_t* attributes, Routine* routine, void* argument)
{
   static Create* real_create;
   hooks_start();
   if (!real_create)
      real_create = (Create*)hooks_find_real("pthread_create");
   Launch* launch = recording_is_on() ? wait_for_launch(routine) : NULL;
   pthread_attr_t roomier;
   if (recording_is_on())
      attributes = with_room_for_us(attributes, &roomier);
   UInt number = 0;
   if (launch) {
      launch->stack_size = stack_size_of(attributes);
      launch->number = number = threads_take_number();
   }
   int error = real_create(thread, attributes, launch ? routines[launch - launches] : routine, argument);
   if (launch && error) {
      threads_return_number(number);
      __atomic_store_n(&launch->routine, NULL, __ATOMIC_RELEASE);
   }
   if (recording_is_on())
      halting_claim_signal();
   return error;
}
