// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the last report when a signal is about to end the program.

#include "native/lifetime/fatal_signals.h"

#include <errno.h>
#include <sys/auxv.h>

#include "common/system/calls.h"
#include "native/halting/halting.h"
#include "native/lifetime/endings.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/real_calls.h"
#include "native/threads/threads.h"
#include "native/snapshots/identity.h"

enum {
   N_CLASSIC_SIGNALS = 32,
   FAULTS = SET_OF(SIGILL) | SET_OF(SIGTRAP) | SET_OF(SIGBUS) | SET_OF(SIGFPE) | SET_OF(SIGSEGV),
   HARMLESS = SET_OF(0) | SET_OF(SIGCHLD) | SET_OF(SIGCONT) | SET_OF(SIGTSTP) | SET_OF(SIGTTIN) |
      SET_OF(SIGTTOU) | SET_OF(SIGURG) | SET_OF(SIGWINCH) | SET_OF(SIGKILL) | SET_OF(SIGSTOP),
};

// What the program has set, for each signal that we handle.
static struct sigaction defaults[N_CLASSIC_SIGNALS];

static siginfo_t postponed;

static Bool is_fault(const siginfo_t* info)
{
   return (SET_HAS(FAULTS, info->si_signo) || info->si_signo == SIGSYS) && info->si_code > 0;
}

static void send_again(const siginfo_t* info)
{
   libc.sigaction(info->si_signo, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
   // qemu-user would take a fault that is sent to it for one of its own.
   if (identity.thread_of_emulator)
      SYSTEM_CALL(tgkill, SYSTEM_CALL(getpid), SYSTEM_CALL(gettid), info->si_signo);
   else
      SYSTEM_CALL(rt_tgsigqueueinfo, SYSTEM_CALL(getpid), SYSTEM_CALL(gettid), info->si_signo, info);
}

static void raise_postponed(void)
{
   SYSTEM_CALL(rt_tgsigqueueinfo, process.pid, SYSTEM_CALL(gettid), postponed.si_signo, &postponed);
}

static void on_fatal_signal(int signal, siginfo_t* given, void* context)
{
   // The kernel shields the first process of a namespace from all but its own faults.
   if (SYSTEM_CALL(getpid) == 1 && !is_fault(given))
      return;
   // The tables are whole again once the hook has returned.
   if (thread_is_in_hook() && !is_fault(given) && signal != SIGABRT && !postponed.si_signo &&
      errands_are_possible()) {
      postponed = *given;
      halting_after_park = raise_postponed;
      this_thread.must_park = True;
      return;
   }
   endings_report_signal(signal, context);
   // It stays blocked until we return, and then finds the registers that it found at first.
   send_again(given);
   sigdelset(&((ucontext_t*)context)->uc_sigmask, signal);
}

void fatal_signals_repeat_overdue(void)
{
   static Bool was_postponed;
   if (was_postponed && postponed.si_signo)
      SYSTEM_CALL(kill, process.pid, postponed.si_signo);
   was_postponed = postponed.si_signo != 0;
}

static Bool is_ours(const struct sigaction* action)
{
   return action->sa_sigaction == on_fatal_signal;
}

static Bool is_wanted(int signal)
{
   return signal > 0 && signal < N_CLASSIC_SIGNALS && !SET_HAS(HARMLESS, signal) &&
      (process.pid != 1 || SET_HAS(FAULTS, signal));
}

static int take(int signal, const struct sigaction* as_set, struct sigaction* before)
{
   struct sigaction ours = {
      .sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_RESTART | halting_stack_flag};
   sigfillset(&ours.sa_mask);
   defaults[signal] = *as_set;
   defaults[signal].sa_handler = SIG_DFL;
   return libc.sigaction(signal, &ours, before);
}

static void take_if_default(int signal)
{
   struct sigaction now;
   if (is_wanted(signal) && libc.sigaction(signal, NULL, &now) == 0 &&
      (now.sa_handler == SIG_DFL || is_ours(&now)))
      take(signal, is_ours(&now) ? &defaults[signal] : &now, NULL);
}

void fatal_signals_in_forked_child(void)
{
   postponed.si_signo = 0;
   halting_after_park = NULL;
}

void fatal_signals_take(void)
{
   for (int signal = 1; signal < N_CLASSIC_SIGNALS; signal++)
      take_if_default(signal);
}

void fatal_signals_give_back(void)
{
   struct sigaction now;
   for (int signal = 1; signal < N_CLASSIC_SIGNALS; signal++)
      if (libc.sigaction(signal, NULL, &now) == 0 && is_ours(&now))
         libc.sigaction(signal, &defaults[signal], NULL);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
STAND_IN int sigaction(int signal, const struct sigaction* action, struct sigaction* before)
{
   real_calls_find();
   if (signal <= 0 || signal >= N_CLASSIC_SIGNALS)
      return libc.sigaction(signal, action, before);
   struct sigaction hidden = defaults[signal];
   Bool takes = action && (action->sa_handler == SIG_DFL || is_ours(action)) && is_wanted(signal) &&
      errands_are_possible();
   int result = takes ? take(signal, action, before) : libc.sigaction(signal, action, before);
   if (result == 0 && before && is_ours(before))
      *before = hidden;
   return result;
}

// A program may never use its signal stack, and so never learn that the CPU's registers do not fit there.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
STAND_IN int sigaltstack(const stack_t* stack, stack_t* before)
{
   enum { MINSIGSTKSZ_TAG = 51, LEAST_FRAME = 2048, OUR_FRAMES = 4096 };
   int saved_errno = errno;
   SizeT needed = MAX_OF(getauxval(MINSIGSTKSZ_TAG), LEAST_FRAME) + OUR_FRAMES;
   errno = saved_errno;
   if (stack && !(stack->ss_flags & SS_DISABLE) && stack->ss_size < needed && halting_stack_flag &&
      errands_are_possible()) {
      halting_stack_flag = 0;
      halting_claim_signal();
      fatal_signals_take();
   }
   return (int)with_errno(SYSTEM_CALL(sigaltstack, stack, before));
}

static sighandler_t after_signal(int signal, sighandler_t handler, sighandler_t before)
{
   if (handler == SIG_DFL && errands_are_possible())
      take_if_default(signal);
   return (void*)before == (void*)on_fatal_signal ? SIG_DFL : before;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
STAND_IN sighandler_t signal(int number, sighandler_t handler)
{
   real_calls_find();
   return after_signal(number, handler, libc.signal(number, handler));
}

// This is `signal` in a program that is compiled as strict C.
STAND_IN sighandler_t __sysv_signal(int number, sighandler_t handler)
{
   real_calls_find();
   return after_signal(number, handler, libc.sysv_signal(number, handler));
}

STAND_IN sighandler_t sysv_signal(int number, sighandler_t handler)
{
   return __sysv_signal(number, handler);
}

STAND_IN sighandler_t bsd_signal(int number, sighandler_t handler);
STAND_IN sighandler_t bsd_signal(int number, sighandler_t handler)
{
   return signal(number, handler);
}

STAND_IN sighandler_t ssignal(int number, sighandler_t handler)
{
   return signal(number, handler);
}

STAND_IN sighandler_t sigset(int number, sighandler_t handler)
{
   real_calls_find();
   return after_signal(number, handler, libc.sigset(number, handler));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
