// SPDX-License-Identifier: GPL-2.0-or-later
// Stops one thread with PTRACE_SEIZE and PTRACE_INTERRUPT, which send no signal, and lets it go.

#include "inspector/tracing/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"
#include "inspector/target/registers.h"

enum { CALL_STOP = SIGTRAP | 0x80, LOOK_AGAIN_NS = 5000000 };

// How long a thread gets to stop. Those that have stopped wait for it.
enum { PATIENCE_US = 500000 };

// No thread is stopped during these waits, as a rule.
enum { EXEC_PATIENCE_S = 2, STUCK_PATIENCE_US = 2000000, LOOK_AGAIN_US = 1000 };

enum { URGENT_NICENESS = -10 };

static sigset_t usual_signals;
static Int usual_niceness;

static void give_up_seizing(int signal)
{
   static const HChar message[] = "the process is in the middle of an exec, and goes on; try again later\n";
   _exit(write(STDERR_FILENO, message, sizeof message - 1) > 0 ? STATUS_NOT_NOW : STATUS_REFUSED);
}

void tracing_begin(void)
{
   signal(SIGALRM, give_up_seizing);
   sigset_t all;
   sigfillset(&all);
   sigdelset(&all, SIGALRM);
   sigprocmask(SIG_BLOCK, &all, &usual_signals);
   usual_niceness = getpriority(PRIO_PROCESS, 0);
   setpriority(PRIO_PROCESS, 0, MIN_OF(usual_niceness, URGENT_NICENESS));
}

void tracing_end(void)
{
   setpriority(PRIO_PROCESS, 0, usual_niceness);
   sigprocmask(SIG_SETMASK, &usual_signals, NULL);
}

// The kernel makes us wait for an exec that is under way. That exec may be waiting for us to collect a thread
// that it has killed, so we must not wait for ever.
// Without PTRACE_O_TRACESYSGOOD, our death could turn a stop at a system call into a fatal SIGTRAP.
static Int seize(Int tid)
{
   alarm(EXEC_PATIENCE_S);
   Int error = ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
   alarm(0);
   return error;
}

Bool tracee_seize(const Target* target, Tracee* tracee)
{
   tracee->state = TRACEE_RUNNING;
   Int error = seize(tracee->tid);
   if (!error)
      return True;
   if (error != ESRCH && !target_thread_has_ended(target, tracee->tid))
      target_refuse_access(target, tracee->tid, error);
   tracee->state = TRACEE_ENDED;
   return False;
}

void tracee_interrupt(const Tracee* tracee)
{
   ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

// With WNOWAIT the kernel remembers the thread's signal, and delivers it if we die.
static TraceeState look(Tracee* tracee)
{
   siginfo_t report = {0};
   Int events = WSTOPPED | WEXITED | WNOHANG | __WALL;
   if (waitid(P_PID, tracee->tid, &report, events | WNOWAIT) != 0)
      return TRACEE_ENDED;
   if (!report.si_pid)
      return TRACEE_RUNNING;
   if (report.si_code != CLD_TRAPPED && report.si_code != CLD_STOPPED) {
      waitid(P_PID, tracee->tid, &report, events);
      return TRACEE_ENDED;
   }
   Int signal = report.si_status & 0xFF;
   if (report.si_status >> 8 == PTRACE_EVENT_STOP)
      return signal == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_STOPPED;
   if (signal == CALL_STOP)
      return TRACEE_AT_CALL;
   tracee->signal = signal;
   return TRACEE_SIGNALLED;
}

Bool tracee_await(const Target* target, Tracee* tracee, ULong deadline_us)
{
   sigset_t news;
   sigemptyset(&news);
   sigaddset(&news, SIGCHLD);
   tracee->signal = 0;
   while ((tracee->state = look(tracee)) == TRACEE_RUNNING) {
      if (monotonic_us() >= deadline_us)
         return False;
      // The end of a first thread is not reported while other threads live.
      if (sigtimedwait(&news, NULL, &(struct timespec){.tv_nsec = LOOK_AGAIN_NS}) < 0 &&
         target_thread_has_ended(target, tracee->tid)) {
         look(tracee);
         tracee->state = TRACEE_ENDED;
         break;
      }
   }
   return True;
}

static void refuse_as_stuck(const Target* target, Int tid)
{
   refuse_for_now("thread %d of process %d is in a system call that nothing interrupts, as on a slow disk, "
                  "after vfork or in a frozen container. The process goes on; try again later",
      tid, target->pid);
}

// Gives how often the thread has gone to sleep if nothing can interrupt its present sleep, or else 0.
static ULong deep_sleep_number(const Target* target, Int tid)
{
   HChar* status = target_read_thread_file(target, tid, "status");
   const HChar* state = proc_field(status, "State:");
   ULong number = state && *state == 'D' ? proc_number_field(status, "voluntary_ctxt_switches:") : 0;
   host_free(status);
   return number;
}

void tracing_await_stuck_threads(const Target* target)
{
   ThreadIds ids = target_list_threads(target);
   vector_for_each (tid, &ids) {
      ULong deadline_us = monotonic_us() + STUCK_PATIENCE_US;
      for (ULong first = deep_sleep_number(target, *tid); first && deep_sleep_number(target, *tid) == first;
           usleep(LOOK_AGAIN_US))
         if (monotonic_us() > deadline_us)
            refuse_as_stuck(target, *tid);
   }
   vector_free(&ids);
}

static void hold_by(const Target* target, Tracee* tracee, ULong deadline_us)
{
   if (tracee->state != TRACEE_RUNNING || !tracee_await(target, tracee, deadline_us))
      return;
   // After SIGSTOP the call fails whatever we do.
   if (tracee->state == TRACEE_INTERRUPTED || tracee->state == TRACEE_SIGNALLED)
      wait_at_stop(target, tracee->tid, &tracee->wait);
}

// We refuse only after a whole round, so that the threads which did stop keep their calls. One that is late
// and not stuck waits for a CPU.
void tracees_hold(const Target* target, Tracee* tracees, SizeT count)
{
   for (Bool is_done = False; !is_done;) {
      ULong deadline_us = monotonic_us() + PATIENCE_US;
      for (SizeT i = 0; i < count; i++)
         hold_by(target, &tracees[i], deadline_us);
      is_done = True;
      for (SizeT i = 0; i < count; i++) {
         if (tracees[i].state != TRACEE_RUNNING)
            continue;
         is_done = False;
         if (target_thread_state(target, tracees[i].tid) == 'D')
            refuse_as_stuck(target, tracees[i].tid);
      }
   }
}

ImageThread tracee_thread(const Tracee* tracee)
{
   static const UInt kinds[] = {
      NT_PRSTATUS, NT_FPREGSET, NT_X86_XSTATE, NT_ARM_TLS}; // a CPU has one of the last two
   ImageThread thread = {.tid = tracee->tid};
   for (SizeT i = 0; i < COUNT_OF(kinds); i++) {
      UChar set[4096];
      struct iovec room = {set, sizeof set};
      if (ptrace(PTRACE_GETREGSET, tracee->tid, (UWord)kinds[i], &room) == 0)
         thread_take_registers(&thread, TRACED_CPU, kinds[i], set, room.iov_len);
   }
   return thread;
}

void tracee_release(const Target* target, Tracee* tracee)
{
   if (tracee->state == TRACEE_INTERRUPTED)
      wait_at_release(target, tracee->tid, &tracee->wait);
   if (tracee->state != TRACEE_ENDED)
      ptrace(PTRACE_DETACH, tracee->tid, 0, (UWord)tracee->signal);
}
