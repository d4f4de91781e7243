// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the kernel restart the system calls that a stop would fail.

#include "inspector/tracing/waits.h"

#ifdef __x86_64__

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "image/sources/proc_files.h"

enum { RESTART_UNLESS_HANDLED = 514, CALL_EPOLL_PWAIT2 = 441, CALL_IO_URING_ENTER = 426, STAT_CPU = 39 };

static Bool is_epoll_wait(long number)
{
   return number == SYS_epoll_wait || number == SYS_epoll_pwait;
}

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

Wait wait_observe(const Target* target, Int tid)
{
   Wait wait = {0};
   HChar* call = target_read_thread_file(target, tid, "syscall");
   Bool is_wanted = call && is_epoll_wait(strtol(call, NULL, 10));
   host_free(call);
   if (!is_wanted)
      return wait;
   HChar* sched = target_read_thread_file(target, tid, "sched");
   HChar* stat = target_read_thread_file(target, tid, "stat");
   double last_ran = scheduler_field(sched, "se.exec_start");
   double now = scheduler_clock_ms((UInt)stat_field(stat, STAT_CPU));
   if (last_ran > 0 && now > last_ran && target_thread_state(target, tid) == 'S')
      wait = (Wait){monotonic_us() - (ULong)((now - last_ran) * 1000),
         (ULong)scheduler_field(sched, "nr_voluntary_switches")};
   host_free(sched);
   host_free(stat);
   return wait;
}

// It has gone to sleep only once since, which was for our stop.
static Bool is_same_wait(const Target* target, Int tid, const Wait* wait)
{
   HChar* sched = target_read_thread_file(target, tid, "sched");
   ULong n_sleeps = (ULong)scheduler_field(sched, "nr_voluntary_switches");
   host_free(sched);
   return wait->began_us && n_sleeps <= wait->n_sleeps + 1;
}

// A function of libc goes on to `cmp $-4096, %rax` and returns. Other code may use the timeout's register
// again.
static Bool drops_timeout_afterwards(Int tid, Addr ip)
{
   return (ptrace(PTRACE_PEEKTEXT, tid, ip, 0) & 0xFFFFFFFEFFFF) == 0xFFFFF0003D48;
}

void wait_continue(const Target* target, Int tid, const Wait* wait)
{
   struct user_regs_struct registers;
   if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0 || (long)registers.rax != -EINTR ||
      !can_restart((long)registers.orig_rax))
      return;
   registers.rax = -RESTART_UNLESS_HANDLED;
   ptrace(PTRACE_SETREGS, tid, 0, &registers);

   // Otherwise the timeout would start afresh, and under frequent inspections it would never end.
   Int timeout_ms = (Int)registers.r10;
   if (is_epoll_wait((long)registers.orig_rax) && timeout_ms > 0 && is_same_wait(target, tid, wait) &&
      drops_timeout_afterwards(tid, registers.rip)) {
      registers.r10 = timeout_ms - MIN_OF((monotonic_us() - wait->began_us) / 1000, (ULong)timeout_ms);
      ptrace(PTRACE_SETREGS, tid, 0, &registers);
   }
}

#else

// On arm64 the result has replaced the call's first argument by the time that a tracer sees the thread.

Wait wait_observe(const Target* target, Int tid)
{
   return (Wait){0};
}

void wait_continue(const Target* target, Int tid, const Wait* wait)
{
}

#endif
