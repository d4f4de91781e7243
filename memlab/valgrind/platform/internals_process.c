// SPDX-License-Identifier: GPL-2.0-or-later
// Link-time wrappers around Valgrind's start-up, its exec and its lock.

#include "platform/internals_process.h"

#include "platform/kernel.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"

DECLARE_WRAPPER(vgPlain_invoke_gdbserver);
DECLARE_WRAPPER(vgPlain_kill);
DECLARE_WRAPPER(vgPlain_pre_exec_check);
DECLARE_WRAPPER(vgPlain_release_BigLock);
DECLARE_WRAPPER(vgPlain_sigtimedwait_zero);
DECLARE_WRAPPER(vgPlain_split_up_argv);

typedef enum { NOBODY, OWN_THREAD, VGDB } Visitor;

static HChar** end_of_arguments;
void (*internals_before_exec)(ThreadId tid, Bool is_traced);
void (*internals_before_waiting)(ThreadId tid);

// Who uses Valgrind while the program's threads are all waiting.
static volatile Visitor visitor;

static Bool is_in_exec;

void __wrap_vgPlain_split_up_argv(Int count, HChar** arguments)
{
   __real_vgPlain_split_up_argv(count, arguments);
   end_of_arguments = arguments + count;
   tool_before_program();
}

// Valgrind also checks the first program with this, when no thread runs. It allows a setuid program only
// if Valgrind is not going to follow the exec.
SysRes __wrap_vgPlain_pre_exec_check(const HChar* program, Int* fd, Bool allows_setuid)
{
   SysRes result = __real_vgPlain_pre_exec_check(program, fd, allows_setuid);
   if (!sr_isError(result) && internals_before_exec && VG_(get_running_tid)() != VG_INVALID_THREADID) {
      internals_before_exec(VG_(get_running_tid)(), !allows_setuid);
      is_in_exec = True;
   }
   return result;
}

// At exec the core throws away the signals that are pending. Many may have come while memlab wrote its files,
// so they stay for the next program, as the kernel would leave them. A timer's go, as the timer does.
Int __wrap_vgPlain_sigtimedwait_zero(const vki_sigset_t* awaited, vki_siginfo_t* info)
{
   enum { FROM_TIMER = -2 };
   if (!is_in_exec)
      return __real_vgPlain_sigtimedwait_zero(awaited, info);
   Bool is_kept[_VKI_NSIG + 1] = {False};
   for (Int signal; (signal = __real_vgPlain_sigtimedwait_zero(awaited, info)) > 0;)
      is_kept[signal] |= info->si_code != FROM_TIMER;
   for (Int signal = 1; signal <= _VKI_NSIG; signal++)
      if (is_kept[signal])
         KERNEL(tgkill, VG_(getpid)(), VG_(gettid)(), signal);
   return 0;
}

void __wrap_vgPlain_release_BigLock(ThreadId tid, CoreThreadStatus status, const HChar* who)
{
   if (status == CORE_THREAD_WAITS_IN_SYSCALL && internals_before_waiting)
      internals_before_waiting(tid);
   __real_vgPlain_release_BigLock(tid, status, who);
}

// vgdb wakes an idle program by stopping its threads and forcing this call on one. It does not know of
// memlab's thread, which goes on running.
void __wrap_vgPlain_invoke_gdbserver(Int check)
{
   // nanosleep would overwrite what the kernel keeps in order to restart this thread's own sleep.
   while (__sync_val_compare_and_swap(&visitor, NOBODY, VGDB) == OWN_THREAD)
      VG_(poll)(NULL, 0, 1);
   __real_vgPlain_invoke_gdbserver(check);
}

// That call never returns: it ends with a SIGSTOP, which vgdb catches. If memlab's thread got the signal,
// nobody would catch it, and the process would stay stopped.
Int __wrap_vgPlain_kill(Int pid, Int signal)
{
   if (signal != VKI_SIGSTOP || pid != VG_(getpid)() || !__sync_bool_compare_and_swap(&visitor, VGDB, NOBODY))
      return __real_vgPlain_kill(pid, signal);
   return KERNEL(tgkill, pid, VG_(gettid)(), signal) < 0 ? -1 : 0;
}

Bool internals_enter_core(void)
{
   VG_(acquire_BigLock_LL)("memlab");
   if (__sync_bool_compare_and_swap(&visitor, NOBODY, OWN_THREAD))
      return True;
   VG_(release_BigLock_LL)("memlab");
   return False;
}

void internals_leave_core(void)
{
   // The lock first: vgdb's call must not find it held by a thread that it does not know.
   VG_(release_BigLock_LL)("memlab");
   __sync_lock_release(&visitor);
}

void internals_forget_visitor(void)
{
   visitor = NOBODY;
}

HChar** internals_end_of_arguments(void)
{
   return end_of_arguments;
}
