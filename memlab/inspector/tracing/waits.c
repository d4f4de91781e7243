// SPDX-License-Identifier: GPL-2.0-or-later
// Restarts the system calls that a stop would fail.

#include "inspector/tracing/waits.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "image/sources/proc_files.h"

enum { CALL_EPOLL_PWAIT2 = 441, CALL_IO_URING_ENTER = 426, STAT_CPU = 39 };

static Bool is_epoll_wait(long number)
{
#ifdef SYS_epoll_wait
   if (number == SYS_epoll_wait)
      return True;
#endif
   return number == SYS_epoll_pwait;
}

static double scheduler_field(const HChar* sched, const HChar* key)
{
   const HChar* value = proc_field(sched, key);
   return value ? strtod(value + 1, NULL) : 0;
}

// The scheduler has a clock for each CPU, and tells only when a thread last ran by it. So we run there too.
static double scheduler_clock_ms(UInt cpu)
{
   cpu_set_t allowed;
   cpu_set_t only;
   CPU_ZERO(&only);
   CPU_SET(cpu, &only);
   if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || sched_setaffinity(0, sizeof only, &only) != 0)
      return 0;
   usleep(1);
   HChar* sched = proc_read(AT_FDCWD, "/proc/thread-self/sched", NULL);
   double now = scheduler_field(sched, "se.exec_start");
   host_free(sched);
   sched_setaffinity(0, sizeof allowed, &allowed);
   return now;
}

static void find_start(const Target* target, Int tid, Wait* wait)
{
   HChar* sched = target_read_thread_file(target, tid, "sched");
   HChar* stat = target_read_thread_file(target, tid, "stat");
   double last_ran = scheduler_field(sched, "se.exec_start");
   double now = scheduler_clock_ms((UInt)stat_field(stat, STAT_CPU));
   if (last_ran > 0 && now > last_ran && target_thread_state(target, tid) == 'S')
      wait->began_us = monotonic_us() - (ULong)((now - last_ran) * 1000);
   wait->n_sleeps = (ULong)scheduler_field(sched, "nr_voluntary_switches");
   host_free(sched);
   host_free(stat);
}

Wait wait_observe(const Target* target, Int tid)
{
   Wait wait = {0};
   HChar* call = target_read_thread_file(target, tid, "syscall");
   if (call && is_digit(call[0])) {
      HChar* at = call;
      wait.number = strtol(at, &at, 10);
      for (UInt i = 0; i < COUNT_OF(wait.words); i++)
         wait.words[i] = strtoull(at, &at, 16);
      if (is_epoll_wait(wait.number) && (Int)wait.words[3] > 0)
         find_start(target, tid, &wait);
   }
   host_free(call);
   return wait;
}

#if defined(__x86_64__) || defined(__aarch64__)

// Of an epoll_wait. If its timeout started afresh, it would never end under frequent inspections. It is the
// call that we observed if the thread has gone to sleep only once since, for our stop.
static ULong timeout_left(const Target* target, Int tid, const Wait* wait, ULong timeout_ms)
{
   if (!wait->began_us || timeout_ms != wait->words[3])
      return timeout_ms;
   HChar* sched = target_read_thread_file(target, tid, "sched");
   Bool is_same = (ULong)scheduler_field(sched, "nr_voluntary_switches") <= wait->n_sleeps + 1;
   host_free(sched);
   ULong waited_ms = (monotonic_us() - wait->began_us) / 1000;
   return is_same ? (UInt)timeout_ms - MIN_OF(waited_ms, (UInt)timeout_ms) : timeout_ms;
}

#endif

#if defined(__x86_64__)

enum { RESTART_UNLESS_HANDLED = 514 };

// Each of these has done nothing when it fails with EINTR. Reads and writes do so on a socket with a timeout.
static Bool can_restart(long number)
{
   static const long numbers[] = {SYS_epoll_wait, SYS_epoll_pwait, CALL_EPOLL_PWAIT2, SYS_rt_sigtimedwait,
      SYS_semop, SYS_semtimedop, SYS_io_getevents, CALL_IO_URING_ENTER, SYS_accept, SYS_accept4, SYS_connect,
      SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_write, SYS_writev, SYS_sendto,
      SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_splice};
   for (SizeT i = 0; i < COUNT_OF(numbers); i++)
      if (numbers[i] == number)
         return True;
   return False;
}

// A function of libc goes on to `cmp $-4096, %rax` and returns. Other code may use the timeout's register
// again.
static Bool drops_timeout_afterwards(Int tid, Addr ip)
{
   return (ptrace(PTRACE_PEEKTEXT, tid, ip, 0) & 0xFFFFFFFEFFFF) == 0xFFFFF0003D48;
}

void wait_at_stop(const Target* target, Int tid, const Wait* wait)
{
   struct user_regs_struct registers;
   if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0 || (long)registers.rax != -EINTR ||
      !can_restart((long)registers.orig_rax))
      return;
   registers.rax = -RESTART_UNLESS_HANDLED;
   if (is_epoll_wait((long)registers.orig_rax) && drops_timeout_afterwards(tid, registers.rip))
      registers.r10 = timeout_left(target, tid, wait, registers.r10);
   ptrace(PTRACE_SETREGS, tid, 0, &registers);
}

#else

void wait_at_stop(const Target* target, Int tid, const Wait* wait)
{
}

#endif

#if defined(__aarch64__)

enum { N_ARGUMENTS = 6, WORD_SP = 6, WORD_PC = 7 };

// The result has replaced the first argument, so we must take that from what we observed. The thread may have
// gone on to its next call since. These calls have the same first argument each time, as a read need not.
static Bool is_observed_call(const struct user_regs_struct* registers, const Wait* wait)
{
   Bool is_same = registers->regs[8] == (ULong)wait->number && registers->sp == wait->words[WORD_SP] &&
      registers->pc == wait->words[WORD_PC];
   for (UInt i = 1; i < N_ARGUMENTS; i++)
      is_same &= registers->regs[i] == wait->words[i];
   return is_same &&
      (wait->number == SYS_epoll_pwait || wait->number == CALL_EPOLL_PWAIT2 ||
         wait->number == SYS_rt_sigtimedwait);
}

static Bool will_run_handler(const Target* target, Int tid)
{
   HChar* status = target_read_thread_file(target, tid, "status");
   ULong due = (proc_signal_set(status, "SigPnd:") | proc_signal_set(status, "ShdPnd:")) &
      ~proc_signal_set(status, "SigBlk:") & proc_signal_set(status, "SigCgt:");
   host_free(status);
   return due != 0;
}

// A function of libc soon does `cmn xN, #4096` and returns. Other code may use the timeout's register again.
static Bool drops_timeout_afterwards(Int tid, Addr pc)
{
   ULong code = ptrace(PTRACE_PEEKTEXT, tid, pc, 0);
   return (code & 0xFFFFFC1F) == 0xB140041F || (code >> 32 & 0xFFFFFC1F) == 0xB140041F;
}

void wait_at_release(const Target* target, Int tid, const Wait* wait)
{
   struct user_regs_struct registers;
   struct iovec room = {&registers, sizeof registers};
   if (ptrace(PTRACE_GETREGSET, tid, (UWord)NT_PRSTATUS, &room) != 0 || (long)registers.regs[0] != -EINTR ||
      !is_observed_call(&registers, wait))
      return;
   if (is_epoll_wait(wait->number) && drops_timeout_afterwards(tid, registers.pc))
      registers.regs[3] = timeout_left(target, tid, wait, registers.regs[3]);
   registers.regs[0] = wait->words[0];
   registers.pc -= 4;
   if (!will_run_handler(target, tid))
      ptrace(PTRACE_SETREGSET, tid, (UWord)NT_PRSTATUS, &room);
}

#else

void wait_at_release(const Target* target, Int tid, const Wait* wait)
{
}

#endif
