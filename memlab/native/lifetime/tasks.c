// SPDX-License-Identifier: GPL-2.0-or-later
// Runs our code on stacks of our own.

#include "native/lifetime/tasks.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

enum { STACK_BYTES = 1 << 20, STEP_STACK_BYTES = 16 << 10, STORAGE_MARGIN = 64 << 10, SIGNAL_OF_SETUID = 33 };

static struct {
   UChar* stack;
   UChar* thread_pointer;
   void (*run)(void);
   Int* tid;
} task;

static struct {
   UChar* stack;
   ucontext_t there, back;
   long tid; // of the thread that is on it
   Bool has_failed;
} own;

static __thread UChar own_variable;

static SizeT distance_from_thread_pointer(const void* variable)
{
   Addr pointer;
#ifdef __x86_64__
   __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
   pointer = (Addr)__builtin_thread_pointer();
#endif
   return MAX_OF(pointer, (Addr)variable) - MIN_OF(pointer, (Addr)variable);
}

// The thread that starts the task may end, so the task needs thread-local storage of its own. Zeros will do
// for errno and for our variables. Some CPUs have them below the pointer, and some above.
static UChar* make_thread_pointer(void)
{
   SizeT reach = MAX_OF(distance_from_thread_pointer(&errno), distance_from_thread_pointer(&own_variable));
   reach = (reach + 2 * STORAGE_MARGIN) & -(SizeT)STORAGE_MARGIN;
   UChar* storage = runtime_try_map(2 * reach);
   if (!storage)
      return NULL;
#ifdef __x86_64__
   UChar** header = (UChar**)(storage + reach);
   header[0] = header[2] = storage + reach;
#endif
   return storage + reach;
}

static int run_task(void* unused)
{
   task.run();
   return 0;
}

static int clone_task(void* unused)
{
   return clone(run_task, task.stack + STACK_BYTES,
             CLONE_VM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, NULL, task.tid,
             task.thread_pointer, task.tid) < 0;
}

Bool task_start(void (*run)(void), Int* tid, Bool as_orphan)
{
   task.stack = task.stack ? task.stack : runtime_try_map(STACK_BYTES);
   task.thread_pointer = task.thread_pointer ? task.thread_pointer : make_thread_pointer();
   if (!task.stack || !task.thread_pointer)
      return False;
   task.run = run;
   task.tid = tid;
   ULong all = ~0ULL, usual = 0;
   SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &all, &usual, sizeof all);
   int status = 1;
   if (as_orphan) {
      Int step = clone(clone_task, task.stack + STEP_STACK_BYTES, CLONE_VM | CLONE_VFORK, NULL);
      if (step > 0)
         SYSTEM_CALL(wait4, step, &status, __WALL);
   } else {
      status = clone_task(NULL);
   }
   task_restore_signals(usual);
   return status == 0;
}

Bool task_call_on_own_stack(void (*run)(void))
{
   own.stack = own.stack ? own.stack : runtime_try_map(STACK_BYTES);
   if (!own.stack)
      return False;
   own.has_failed = False;
   getcontext(&own.there);
   own.there.uc_stack = (stack_t){.ss_sp = own.stack, .ss_size = STACK_BYTES};
   own.there.uc_link = &own.back;
   makecontext(&own.there, run, 0);
   own.tid = SYSTEM_CALL(gettid);
   swapcontext(&own.back, &own.there);
   own.tid = 0;
   return !own.has_failed;
}

void task_leave_own_stack(void)
{
   if (own.tid != SYSTEM_CALL(gettid))
      return;
   own.has_failed = True;
   setcontext(&own.back);
}

// When one thread calls setuid, glibc waits until all others have handled a signal.
ULong task_block_signals(void)
{
   ULong blocked = ~(1ULL << (SIGNAL_OF_SETUID - 1)), usual = 0;
   SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &blocked, &usual, sizeof blocked);
   return usual;
}

void task_restore_signals(ULong mask)
{
   SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
