// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the moments for timed checkpoints, the unfinished profile and callers.
//
// The idle thread starts when the program first waits. It leaves before any call to which it would make a
// difference, and comes back at the next wait. So it never has rights that the program has given up, and a
// program that counts its threads finds only its own.

#include "checkpoints/schedule.h"

#include "capture/process.h"
#include "capture/threads.h"
#include "checkpoints/callers.h"
#include "checkpoints/refreshing.h"
#include "checkpoints/triggers.h"
#include "common/checkpoints/unfinished.h"
#include "heap/accounts.h"
#include "platform/idle_thread.h"
#include "platform/internals_process.h"
#include "platform/kernel.h"
#include "platform/system.h"

#include "pub_tool_threadstate.h"

// A look costs two system calls, and this many instructions take some milliseconds.
enum { INSTRUCTIONS_BETWEEN_LOOKS = 4000000 };

enum { PROC_FILE_SYSTEM = 0x9FA0 };

static ULong next_look_instructions;
static ULong wakes_at_ms;
static Bool has_ended;
static Bool has_new_wait; // since the idle thread last looked

// A seccomp filter may kill a thread for any call that memlab makes on it. The idle thread is not filtered.
static Bool is_filtered;

// The thread for which the idle thread stays away, and that thread's latest call.
static struct {
   ThreadId tid;
   Bool needs_absence;
   UWord first_argument;
} alone;

static Bool is_over(void)
{
   return has_ended || process_is_exiting();
}

static void look(ThreadId tid)
{
   if (is_over() || triggers_must_wait())
      return;
   callers_poll(tid);
   unfinished_poll(tid);
}

static void set_wake_up(void)
{
   wakes_at_ms = MIN_OF(triggers_due_ms(), unfinished_due_ms());
   clock_refresh_ms();
   idle_thread_wake_for(callers_descriptor(), wakes_at_ms - MIN_OF(wakes_at_ms, clock_ms()));
}

static void work_while_idle(void)
{
   ThreadId tid = 1;
   while (tid < VG_N_THREADS && !thread_of(tid)->is_alive)
      tid++;
   if (tid == VG_N_THREADS || is_over()) {
      idle_thread_wake_for(NO_DESCRIPTOR, NEVER_MS);
      return;
   }
   // A thread that has only just let go of the lock may be opening a file, and counts on getting the lowest
   // free descriptor. Such a program is running, and can do the work itself.
   if (has_new_wait && !is_filtered) {
      has_new_wait = False;
      next_look_instructions = 0;
      return;
   }
   clock_refresh_ms();
   triggers_poll(tid);
   look(tid);
   set_wake_up();
}

static Bool is_in_proc(UWord fd)
{
   UWord file_system[32];
   return KERNEL(fstatfs, fd, file_system) == 0 && file_system[0] == PROC_FILE_SYSTEM;
}

static void before_waiting(ThreadId tid)
{
   has_new_wait = True;
   if (is_filtered)
      return;
   if (tid == alone.tid && !alone.needs_absence && !is_in_proc(alone.first_argument))
      alone.tid = VG_INVALID_THREADID;
   if (alone.tid != VG_INVALID_THREADID || is_over())
      return;
   if (wakes_at_ms != MIN_OF(triggers_due_ms(), unfinished_due_ms()))
      set_wake_up();
   if (wakes_at_ms != NEVER_MS || callers_descriptor() >= 0)
      idle_thread_start();
}

void schedule_start(void)
{
   callers_listen();
   idle_thread_set_work(work_while_idle);
   internals_before_waiting = before_waiting;
}

void schedule_thread_resumed(ThreadId tid)
{
   triggers_poll(tid);
   if (UNLIKELY(ledger.clock.instructions >= next_look_instructions) && !is_filtered) {
      next_look_instructions = ledger.clock.instructions + INSTRUCTIONS_BETWEEN_LOOKS;
      look(tid);
   }
}

void schedule_thread_ended(ThreadId tid)
{
   if (tid == alone.tid)
      alone.tid = VG_INVALID_THREADID;
}

static Bool may_list_threads(Addr path)
{
   enum { LENGTH = sizeof "/proc" - 1 };
   return system_is_readable(path, LENGTH) &&
      (VG_STREQN(LENGTH, (const HChar*)path, "/proc") || VG_STREQN(LENGTH, (const HChar*)path, "self/"));
}

static Bool needs_absence(UInt number, const UWord* arguments)
{
   switch (number) {
#ifndef VGA_arm64
   case __NR_open:
      return !is_filtered && may_list_threads(arguments[0]);
#endif
#if VG_WORDSIZE == 8
   case __NR_newfstatat:
#else
   case __NR_fstatat64:
#endif
   case __NR_openat:
   case __NR_statx:
      return !is_filtered && may_list_threads(arguments[1]);
   case __NR_prctl:
      return !is_filtered && arguments[0] != VKI_PR_SET_NAME;
   // Each of these changes the rights of one thread only.
   case KERNEL_WIDE_IDS(setuid):
   case KERNEL_WIDE_IDS(setreuid):
   case KERNEL_WIDE_IDS(setresuid):
   case KERNEL_WIDE_IDS(setfsuid):
   case KERNEL_WIDE_IDS(setgid):
   case KERNEL_WIDE_IDS(setregid):
   case KERNEL_WIDE_IDS(setresgid):
   case KERNEL_WIDE_IDS(setfsgid):
   case KERNEL_WIDE_IDS(setgroups):
   case __NR_capset:
   case LANDLOCK_RESTRICT_SELF:
   // These fail if the process has a second thread.
   case __NR_unshare:
   case __NR_setns:
      return True;
   default:
      return False;
   }
}

static Bool sets_filter(UInt number, const UWord* arguments)
{
   return number == __NR_prctl && arguments[0] == PRCTL_SET_SECCOMP;
}

void schedule_before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   if (sets_filter(number, arguments)) {
      // This may be the last chance to start it.
      alone.tid = VG_INVALID_THREADID;
      before_waiting(tid);
      return;
   }
   Bool is_needed = needs_absence(number, arguments);
   if (is_needed) {
      alone.tid = tid;
      alone.needs_absence = True;
      idle_thread_stop();
   } else if (tid == alone.tid) {
      alone.needs_absence = False;
      alone.first_argument = arguments[0];
   }
}

// A call that is meant to fail is the usual way to ask whether the kernel has filters.
void schedule_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   is_filtered |= sets_filter(number, arguments) && !sr_isError(result);
}

void schedule_in_forked_child(void)
{
   idle_thread_forget();
   alone.tid = VG_INVALID_THREADID;
   wakes_at_ms = 0;
   callers_stop_listening();
   if (!is_filtered)
      callers_listen();
}

void schedule_end(void)
{
   has_ended = True;
}
