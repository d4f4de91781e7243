// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers the threads, and finds their stacks.

#include "native/threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

// Below a larger limit, the kernel may put other mappings.
enum { LARGEST_MAIN_STACK = 64 << 20, RECORDS_AT_ONCE = 512 };

extern void* __libc_stack_end; // NOLINT(bugprone-reserved-identifier)

__thread ThisThread this_thread;
void (*threads_listener)(Bool has_ended);

static struct {
   Thread* first;
   UInt n_numbers;
   pthread_key_t key;
   Bool has_key;
   void (*on_end)(void);
} threads = {.n_numbers = 1};

static void note_end(void* thread)
{
   threads.on_end();
   if (threads_listener)
      threads_listener(True);
   __atomic_store_n(&((Thread*)thread)->has_ended, True, __ATOMIC_RELEASE);
}

void threads_start(void (*on_end)(void))
{
   threads.on_end = on_end;
   if (!threads.has_key)
      threads.has_key = pthread_key_create(&threads.key, note_end) == 0;
}

Thread* threads_first(void)
{
   return __atomic_load_n(&threads.first, __ATOMIC_ACQUIRE);
}

UInt threads_take_number(void)
{
   return __atomic_fetch_add(&threads.n_numbers, 1, __ATOMIC_RELAXED);
}

void threads_return_number(UInt number)
{
   UInt next = number + 1;
   __atomic_compare_exchange_n(&threads.n_numbers, &next, number, False, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

// Other keys' destructors and glibc itself still free blocks after note_end, so only the kernel can tell.
static Bool is_gone(const Thread* thread, Int tid)
{
   return __atomic_load_n(&thread->has_ended, __ATOMIC_ACQUIRE) &&
      (tid == 0 || SYSTEM_CALL(tgkill, SYSTEM_CALL(getpid), tid, 0) == -ESRCH);
}

static Bool try_to_take(Thread* thread, Int own_tid)
{
   Int tid = __atomic_load_n(&thread->tid, __ATOMIC_ACQUIRE);
   return is_gone(thread, tid) &&
      __atomic_compare_exchange_n(&thread->tid, &tid, own_tid, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static Bool add_records(void)
{
   Thread* records = runtime_try_map(RECORDS_AT_ONCE * sizeof(Thread));
   if (!records)
      return False;
   for (UInt i = 0; i < RECORDS_AT_ONCE; i++)
      records[i] = (Thread){.next = &records[i + 1], .has_ended = True};
   Thread** last_link = &records[RECORDS_AT_ONCE - 1].next;
   *last_link = threads_first();
   while (!__atomic_compare_exchange_n(
      &threads.first, last_link, records, False, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
      continue;
   return True;
}

static Thread* take_record(Int tid)
{
   do {
      for (Thread* thread = threads_first(); thread; thread = thread->next)
         if (try_to_take(thread, tid))
            return thread;
   } while (add_records());
   return NULL;
}

static Thread* adopt(Int tid, UInt number, Addr stack_high, SizeT stack_size)
{
   Thread* thread = take_record(tid);
   if (!thread)
      return NULL;
   thread->number = number;
   thread->routine = 0;
   thread->stack_high = stack_high;
   thread->knows_stack_size = stack_size > 0;
   thread->stack_low = stack_high - MIN_OF(stack_size, stack_high);
   __atomic_store_n(&thread->has_ended, False, __ATOMIC_RELEASE);
   this_thread.thread = thread;
   if (threads.has_key)
      pthread_setspecific(threads.key, thread);
   if (threads_listener)
      threads_listener(False);
   return thread;
}

static SizeT size_of_main_stack(void)
{
   struct rlimit limit;
   return getrlimit(RLIMIT_STACK, &limit) == 0 ? MIN_OF(limit.rlim_cur, LARGEST_MAIN_STACK) : 0;
}

// Glibc keeps a thread's descriptor at the top of its stack, except for the first thread's.
Thread* threads_adopt(void)
{
   if (this_thread.thread)
      return this_thread.thread;
   Int tid = (Int)SYSTEM_CALL(gettid);
   if (tid == SYSTEM_CALL(getpid))
      return adopt(tid, 0, (Addr)__libc_stack_end, size_of_main_stack());
   return adopt(tid, threads_take_number(), (Addr)pthread_self(), 0);
}

void threads_adopt_new(UInt number, SizeT stack_size)
{
   // The size includes the descriptor, which lies above `pthread_self`.
   enum { DESCRIPTOR_ROOM = 4096 };
   if (!this_thread.thread)
      adopt((Int)SYSTEM_CALL(gettid), number, (Addr)pthread_self(),
         stack_size - MIN_OF(stack_size, DESCRIPTOR_ROOM));
}

void threads_in_forked_child(void)
{
   for (Thread* thread = threads.first; thread; thread = thread->next) {
      if (thread == this_thread.thread) {
         thread->tid = (Int)SYSTEM_CALL(gettid);
      } else if (thread->tid) {
         thread->tid = 0;
         thread->has_ended = True;
      }
   }
}

ThreadName thread_own_name(void)
{
   ThreadName name = {{0}};
   SYSTEM_CALL(prctl, PR_GET_NAME, name.text);
   return name;
}
