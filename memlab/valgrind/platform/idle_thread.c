// SPDX-License-Identifier: GPL-2.0-or-later
// A thread of memlab's own, which runs the tool's code while all of the program's threads wait.

#include "platform/idle_thread.h"

#include "platform/kernel.h"
#include "platform/own_threads.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_libcsignal.h"

enum {
   STACK_SIZE = 4 << 20,
   LONGEST_SLEEP_MS = 1 << 30,
   REST_US = 10000,
   SHARES_ALL =
      VKI_CLONE_VM | VKI_CLONE_FS | VKI_CLONE_FILES | VKI_CLONE_SIGHAND | VKI_CLONE_THREAD | VKI_CLONE_SYSVSEM
};

// Only the thread itself changes WORKING, and only a holder of Valgrind's lock changes ABSENT or LEAVING.
typedef enum { ABSENT, SLEEPING, WORKING, LEAVING } State;

static struct {
   void (*work)(void);
   UChar* stack;
   Int id;
   Int bell; // an eventfd that ends its sleep
   volatile State state;
   volatile Int watched;
   volatile UInt due_ms; // on Valgrind's timer, which wraps
} idler = {.bell = NO_DESCRIPTOR, .watched = NO_DESCRIPTOR};

static Int ms_until_due(void)
{
   return (Int)(idler.due_ms - VG_(read_millisecond_timer)());
}

static void ring_bell(void)
{
   VG_(write)(idler.bell, &(ULong){1}, sizeof(ULong));
}

// Gives whether the work is due.
static Bool sleep_once(void)
{
   struct vki_pollfd awaited[] = {{idler.watched, VKI_POLLIN}, {idler.bell, VKI_POLLIN}};
   Int ms = ms_until_due();
   VG_(poll)(awaited, COUNT_OF(awaited), MAX_OF(ms, 0));
   if (awaited[1].revents)
      VG_(read)(idler.bell, &(ULong){0}, sizeof(ULong));
   return awaited[0].revents || ms_until_due() <= 0;
}

// The program's signals must go to the program's threads. A leak search has to catch its own faults.
static void block_signals(Bool allows_faults, vki_sigset_t* before)
{
   vki_sigset_t blocked;
   VG_(memset)(&blocked, 0xFF, sizeof blocked);
   if (allows_faults) {
      VG_(sigdelset)(&blocked, VKI_SIGSEGV);
      VG_(sigdelset)(&blocked, VKI_SIGBUS);
   }
   VG_(sigprocmask)(VKI_SIG_SETMASK, &blocked, before);
}

static Word run(void* unused)
{
   KERNEL(prctl, VKI_PR_SET_NAME, "memlab-idle");
   while (idler.state != LEAVING) {
      if (!sleep_once() || !__sync_bool_compare_and_swap(&idler.state, SLEEPING, WORKING))
         continue;
      if (internals_enter_core()) {
         block_signals(True, NULL);
         idler.work();
         block_signals(False, NULL);
         internals_leave_core();
      }
      __sync_bool_compare_and_swap(&idler.state, WORKING, SLEEPING);
      // Work that stays due must not keep the lock from the program. The bell still ends this rest.
      VG_(poll)(&(struct vki_pollfd){idler.bell, VKI_POLLIN}, 1, REST_US / 1000);
   }
   return 0;
}

void idle_thread_set_work(void (*work)(void))
{
   idler.work = work;
}

void idle_thread_wake_for(Int fd, ULong wait_ms)
{
   UInt due_ms = VG_(read_millisecond_timer)() + (UInt)MIN_OF(wait_ms, LONGEST_SLEEP_MS);
   Bool oversleeps = fd != idler.watched || (Int)(idler.due_ms - due_ms) > REST_US / 1000;
   idler.watched = fd;
   idler.due_ms = due_ms;
   if (oversleeps && idler.state != ABSENT)
      ring_bell();
}

void idle_thread_start(void)
{
   if (idler.state != ABSENT)
      return;
   if (idler.bell < 0)
      idler.bell = descriptor_hide(KERNEL(eventfd2, 0, VKI_O_NONBLOCK));
   if (idler.bell < 0)
      return;
   if (!idler.stack)
      idler.stack = host_map(STACK_SIZE);
   vki_sigset_t usual;
   block_signals(False, &usual);
   idler.state = SLEEPING;
   idler.id = own_thread_clone(run, NULL, idler.stack + STACK_SIZE, SHARES_ALL);
   if (idler.id < 0)
      idler.state = ABSENT;
   VG_(sigprocmask)(VKI_SIG_SETMASK, &usual, NULL);
}

void idle_thread_stop(void)
{
   // While it is working it needs the lock that we hold.
   while (idler.state != ABSENT && !__sync_bool_compare_and_swap(&idler.state, SLEEPING, LEAVING))
      VG_(vg_yield)();
   if (idler.state == ABSENT)
      return;
   ring_bell();
   while (KERNEL(tgkill, VG_(getpid)(), idler.id, 0) == 0)
      kernel_sleep_us(20);
   idler.state = ABSENT;
}

void idle_thread_forget(void)
{
   internals_forget_visitor();
   descriptor_close(&idler.bell);
   idler.state = ABSENT;
}
