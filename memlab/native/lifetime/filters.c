// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a seccomp filter that the program is about to install.

#include "native/lifetime/filters.h"

#include <asm/unistd.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE AUDIT_ARCH_ARM
#endif

#ifdef __NR_mmap2
#define WIDE(name, on_32_bits) __NR_##on_32_bits
#else
#define WIDE(name, on_32_bits) __NR_##name
#endif

// Stands for any descriptor, pid or address of ours.
enum { OURS = 901, READ_WRITE = PROT_READ | PROT_WRITE, CLOSE_RANGE = 436 };

typedef struct {
   Int number;
   Int arguments[4];
} Call;

// clang-format off
static const Call for_counting[] = {
   {__NR_getpid}, {__NR_gettid}, {__NR_clock_gettime}, {__NR_sched_yield}, {__NR_rt_sigprocmask}, {__NR_sigaltstack},
   {__NR_futex, {OURS, FUTEX_WAIT_PRIVATE}}, {__NR_futex, {OURS, FUTEX_WAKE_PRIVATE}}, {__NR_rt_sigaction},
   {WIDE(mmap, mmap2), {0, OURS, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}}, {__NR_munmap},
   {__NR_mremap, {OURS, OURS, OURS, MREMAP_MAYMOVE}}, {__NR_mprotect, {OURS, OURS, READ_WRITE}},
   {__NR_madvise, {OURS, OURS, MADV_DONTNEED}}, {__NR_openat, {AT_FDCWD, OURS, O_CLOEXEC}}, {__NR_close, {OURS}},
   {__NR_read, {OURS}}, {__NR_readlinkat, {AT_FDCWD}}, {__NR_getcwd}, {__NR_prctl, {PR_GET_NAME}},
};

static const Call for_report[] = {
   {__NR_getppid}, {WIDE(geteuid, geteuid32)}, {WIDE(getresuid, getresuid32)}, {__NR_gettimeofday}, {__NR_nanosleep},
   {__NR_futex, {OURS, FUTEX_WAIT}}, {__NR_futex, {OURS, FUTEX_WAKE}}, {__NR_rt_sigpending}, {__NR_rt_sigtimedwait},
   {__NR_rt_sigreturn}, {__NR_rt_tgsigqueueinfo, {OURS, OURS}}, {__NR_tgkill, {OURS, OURS}},
   {__NR_openat, {AT_FDCWD, OURS, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC}}, {__NR_openat, {OURS, OURS, O_CLOEXEC}},
   {__NR_pread64, {OURS}}, {__NR_write, {OURS}}, {__NR_lseek, {OURS}}, {__NR_dup, {OURS}}, {__NR_ioctl, {OURS, OURS}},
   {__NR_getdents64, {OURS}}, {__NR_ftruncate, {OURS}}, {WIDE(newfstatat, fstatat64), {OURS}},
   {WIDE(fcntl, fcntl64), {OURS, F_DUPFD_CLOEXEC}}, {__NR_socketpair, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}},
   {__NR_sendmsg, {OURS}}, {__NR_recvmsg, {OURS}}, {__NR_ppoll}, {__NR_faccessat}, {__NR_prlimit64},
   // A halted thread needs these to carry on the call that it was in.
   {__NR_restart_syscall}, {__NR_getsockopt, {OURS, SOL_SOCKET, SO_RCVTIMEO}}, {WIDE(fcntl, fcntl64), {OURS, F_GETFL}},
   {__NR_futex, {OURS, FUTEX_TRYLOCK_PI_PRIVATE}}, {__NR_sendto, {OURS}}, {__NR_recvfrom, {OURS}},
};

static const Call for_companion[] = {
   {__NR_clone, {CLONE_VM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID}}, {__NR_clone, {SIGCHLD}},
   {__NR_wait4}, {__NR_prctl, {PR_GET_CHILD_SUBREAPER}}, {__NR_prctl, {PR_SET_PTRACER}}, {__NR_kill, {OURS}}, {__NR_exit}, {__NR_setsid}, {__NR_chdir}, {__NR_uname}, {CLOSE_RANGE},
   {__NR_prctl, {PR_SET_NAME}}, {__NR_prctl, {PR_SET_PDEATHSIG}}, {__NR_prctl, {PR_SET_CHILD_SUBREAPER}},
   {__NR_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}}, {__NR_bind, {OURS}}, {__NR_listen, {OURS}},
   {__NR_connect, {OURS}}, {__NR_accept4, {OURS}}, {__NR_getsockopt, {OURS, SOL_SOCKET, SO_PEERCRED}},
   {__NR_setsockopt, {OURS, SOL_SOCKET, SO_SNDTIMEO}}, {WIDE(fcntl, fcntl64), {OURS, F_SETOWN}},
   {WIDE(mmap, mmap2), {0, OURS, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS}}, {__NR_madvise, {OURS, OURS, MADV_DOFORK}},
};

// What dlopen and malloc call, and what puts the hooks in.
static const Call for_attach[] = {
   {__NR_memfd_create, {OURS, MFD_CLOEXEC}}, {WIDE(fstat, fstat64), {OURS}}, {__NR_getcwd}, {__NR_brk}, {__NR_getrandom},
   {WIDE(mmap, mmap2), {OURS, OURS, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE}},
   {__NR_mprotect, {OURS, OURS, READ_WRITE}}, {__NR_mprotect, {OURS, OURS, PROT_READ}},
   {__NR_futex, {OURS, FUTEX_WAKE_OP_PRIVATE}}, {__NR_clone, {CLONE_VM | CLONE_VFORK}}, {__NR_exit_group},
   {__NR_prctl, {PR_GET_CHILD_SUBREAPER}},
};
// clang-format on

static UInt calculate(UInt operation, UInt a, UInt b)
{
   switch (operation) {
   case BPF_ADD:
      return a + b;
   case BPF_SUB:
      return a - b;
   case BPF_MUL:
      return a * b;
   case BPF_DIV:
      return b ? a / b : 0;
   case BPF_OR:
      return a | b;
   case BPF_AND:
      return a & b;
   case BPF_XOR:
      return a ^ b;
   case BPF_LSH:
      return a << b % 32;
   case BPF_RSH:
      return a >> b % 32;
   default:
      return -a;
   }
}

static UInt jump_length(const struct sock_filter* step, UInt a, UInt b)
{
   UInt test = BPF_OP(step->code);
   if (test == BPF_JA)
      return step->k;
   Bool holds = test == BPF_JEQ ? a == b : test == BPF_JGT ? a > b : test == BPF_JGE ? a >= b : (a & b) != 0;
   return holds ? step->jt : step->jf;
}

static UInt load(const struct sock_filter* step, const struct seccomp_data* data, const UInt* memory)
{
   switch (BPF_MODE(step->code)) {
   case BPF_ABS:
      return ((const UInt*)data)[step->k % sizeof *data / sizeof(UInt)];
   case BPF_MEM:
      return memory[step->k % BPF_MEMWORDS];
   case BPF_LEN:
      return sizeof *data;
   default:
      return step->k;
   }
}

// Jumps go only forwards. What this makes of a filter that the kernel refuses does not matter.
static UInt run_filter(const struct sock_fprog* filter, const struct seccomp_data* data)
{
   UInt a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
   for (ULong at = 0; at < filter->len; at++) {
      const struct sock_filter* step = &filter->filter[at];
      UInt operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
      switch (BPF_CLASS(step->code)) {
      case BPF_LD:
         a = load(step, data, memory);
         break;
      case BPF_LDX:
         x = load(step, data, memory);
         break;
      case BPF_ST:
      case BPF_STX:
         memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
         break;
      case BPF_ALU:
         a = calculate(BPF_OP(step->code), a, operand);
         break;
      case BPF_JMP:
         at += jump_length(step, a, operand);
         break;
      case BPF_RET:
         return BPF_RVAL(step->code) == BPF_A ? a : step->k;
      default:
         a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
      }
   }
   return SECCOMP_RET_KILL;
}

static Bool tolerates(const struct sock_fprog* filter, const Call* calls, UInt count)
{
   for (const Call* call = calls; call < calls + count; call++) {
      struct seccomp_data data = {call->number, ARCHITECTURE};
      for (UInt i = 0; i < COUNT_OF(call->arguments); i++)
         data.args[i] = (UWord)(long)call->arguments[i];
      UInt action = run_filter(filter, &data) & SECCOMP_RET_ACTION_FULL;
      if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO)
         return False;
   }
   return True;
}

FilterRoom filter_room(const struct sock_fprog* filter)
{
   if (!tolerates(filter, for_counting, COUNT_OF(for_counting)))
      return FILTER_ALLOWS_NOTHING;
   if (!tolerates(filter, for_report, COUNT_OF(for_report)))
      return FILTER_ALLOWS_COUNTING;
   return tolerates(filter, for_companion, COUNT_OF(for_companion)) ? FILTER_ALLOWS_ALL
                                                                    : FILTER_ALLOWS_REPORT;
}

Bool filter_allows_mincore(const struct sock_fprog* filter)
{
   return tolerates(filter, &(Call){__NR_mincore}, 1);
}

Bool filter_allows_locking(const struct sock_fprog* filter)
{
   static const Call calls[] = {{__NR_mlock}, {__NR_mlock2}, {__NR_munlock}};
   return tolerates(filter, calls, COUNT_OF(calls));
}

Bool filter_allows_timers(const struct sock_fprog* filter)
{
   static const Call calls[] = {{__NR_timer_create}, {__NR_timer_settime}, {__NR_timer_delete}};
   return tolerates(filter, calls, COUNT_OF(calls));
}

Bool filter_allows_attach(const struct sock_fprog* filter)
{
   return filter_room(filter) == FILTER_ALLOWS_ALL && tolerates(filter, for_attach, COUNT_OF(for_attach));
}
