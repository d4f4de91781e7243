// SPDX-License-Identifier: GPL-2.0-or-later
// Each step changes the thread with one request to the kernel, and after each it can find its own way back.

#include "inspector/attaching/borrowing.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>
#include <unistd.h>

#include "inspector/target/refusal.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

enum { PATIENCE_US = 20000000, RED_ZONE = 128, DIRECTION_FLAG = 1 << 10 };
enum { FIRST_RESTART_CODE = 512, RESTART_WITH_BLOCK = 516 };
enum { LEGACY_SIZE = 512, XSAVE_LEAST_SIZE = 576, XSAVE_DESCRIPTION = 464, XSAVE_MOST_SIZE = 16 << 10 };
enum { FRAME_HAS_XSAVE = 1, FRAME_HAS_SS = 6, KEEP_SIGNAL_STACK = 4 };

// glibc's setuid waits for all threads to take this signal, and holds a lock that dlopen needs meanwhile.
enum { SIGNAL_FOR_SETUID = 33 };

typedef struct user_regs_struct Registers;

struct Loan {
   const Target* target;
   Tracee tracee;
   Int memory;
   Addr sigreturn_code; // mov $15,%rax; syscall
   Addr saving_code;    // mov %rax,(%rbx); pop %rbx; ret. Or 0
   Addr scratch, frame;
   // The kernel keeps the rest of one interrupted sleep for each thread, and a sleep of ours replaces it.
   Bool has_slept;

   Registers registers;
   ULong blocked;
   UInt vectors_kind;
   struct iovec vectors;
   UChar vector_bytes[XSAVE_MOST_SIZE];
};

static Addr find_code(const Code* code, const HChar* bytes, SizeT size)
{
   Range range = code->libc->code;
   UChar* text = host_alloc(range.end - range.start);
   const UChar* found = image_read(&code->image, range.start, text, range.end - range.start)
      ? memmem(text, range.end - range.start, bytes, size)
      : NULL;
   Addr address = found ? range.start + (found - text) : 0;
   host_free(text);
   return address;
}

static void request(const Loan* loan, enum __ptrace_request what, UWord address, void* data)
{
   if (ptrace(what, loan->tracee.tid, address, data) != 0)
      target_refuse_access(loan->target, loan->tracee.tid, errno);
}

void loan_write(const Loan* loan, Addr address, const void* bytes, SizeT size)
{
   if (pwrite(loan->memory, bytes, size, (off_t)address) != (ssize_t)size)
      refuse("cannot write to the stack of thread %d: %s", loan->tracee.tid, strerror(errno));
}

Bool loan_read(const Loan* loan, Addr address, void* into, SizeT size)
{
   return pread(loan->memory, into, size, (off_t)address) > 0;
}

Addr loan_scratch(const Loan* loan)
{
   return loan->scratch;
}

static void save_state(Loan* loan)
{
   request(loan, PTRACE_GETREGS, 0, &loan->registers);
   request(loan, PTRACE_GETSIGMASK, sizeof loan->blocked, &loan->blocked);
   loan->vectors = (struct iovec){loan->vector_bytes, sizeof loan->vector_bytes};
   loan->vectors_kind = NT_X86_XSTATE;
   if (ptrace(PTRACE_GETREGSET, loan->tracee.tid, (UWord)NT_X86_XSTATE, &loan->vectors) != 0) {
      loan->vectors_kind = NT_FPREGSET;
      request(loan, PTRACE_GETREGSET, NT_FPREGSET, &loan->vectors);
   }
}

// ptrace gives room for every extension of the CPU. rt_sigreturn takes only those that the thread may use.
static UInt size_of_extensions(ULong in_use)
{
   UInt end = XSAVE_LEAST_SIZE;
   for (UInt extension = 2; extension < 64; extension++) {
      UInt size = 0;
      UInt offset = 0;
      UInt unused;
      if (in_use >> extension & 1 && __get_cpuid_count(0xD, extension, &size, &offset, &unused, &unused))
         end = MAX_OF(end, offset + size);
   }
   return end;
}

// Gives their address, which is below `top`.
static Addr write_vectors(const Loan* loan, Addr top)
{
   UChar area[XSAVE_MOST_SIZE + FP_XSTATE_MAGIC2_SIZE];
   memcpy(area, loan->vector_bytes, sizeof loan->vector_bytes);
   struct _fpx_sw_bytes description = {.extended_size = LEGACY_SIZE};
   if (loan->vectors_kind == NT_X86_XSTATE) {
      ULong in_use;
      memcpy(&in_use, area + LEGACY_SIZE, sizeof in_use);
      UInt size = MIN_OF(size_of_extensions(in_use), XSAVE_MOST_SIZE);
      description = (struct _fpx_sw_bytes){FP_XSTATE_MAGIC1, size + FP_XSTATE_MAGIC2_SIZE, in_use | 3, size};
      memcpy(area + size, &(UInt){FP_XSTATE_MAGIC2}, FP_XSTATE_MAGIC2_SIZE);
   }
   memcpy(area + XSAVE_DESCRIPTION, &description, sizeof description);
   Addr address = (top - description.extended_size) & -(Addr)64;
   loan_write(loan, address, area, description.extended_size);
   return address;
}

// rt_sigreturn restarts no call, so the frame has the thread just before its `syscall` instruction.
static Registers rewound(Registers registers)
{
   long code = -(long)registers.rax;
   if ((long)registers.orig_rax >= 0 && code >= FIRST_RESTART_CODE && code <= RESTART_WITH_BLOCK) {
      registers.rax = registers.orig_rax;
      registers.rip -= 2;
   }
   return registers;
}

static void write_frame(Loan* loan)
{
   Registers r = rewound(loan->registers);
   loan->scratch = (r.rsp - RED_ZONE - SCRATCH_SIZE) & -(Addr)16;
   Addr vectors = write_vectors(loan, loan->scratch);
   const ULong general[NGREG] = {r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rdi, r.rsi, r.rbp,
      r.rbx, r.rdx, r.rax, r.rcx, r.rsp, r.rip, r.eflags, r.cs | r.ss << 48};
   // The kernel ignores a signal stack with flags that it does not know.
   ucontext_t frame = {.uc_flags = FRAME_HAS_SS | (loan->vectors_kind == NT_X86_XSTATE ? FRAME_HAS_XSAVE : 0),
      .uc_stack.ss_flags = KEEP_SIGNAL_STACK,
      .uc_mcontext.fpregs = (fpregset_t)vectors};
   memcpy(frame.uc_mcontext.gregs, general, sizeof general);
   memcpy(&frame.uc_sigmask, &loan->blocked, sizeof loan->blocked);
   loan->frame = (vectors - sizeof frame) & -(Addr)16;
   loan_write(loan, loan->frame, &frame, sizeof frame);
}

// The thread runs this system call first, if it is stopped at the entry of one. Skipping the call would show
// a seccomp filter the number -1.
static Registers heading_home(const Loan* loan, long number)
{
   Registers registers = loan->registers;
   registers.orig_rax = number;
   registers.rax = 0;
   registers.rip = loan->sigreturn_code;
   registers.rsp = loan->frame;
   registers.eflags &= ~DIRECTION_FLAG;
   return registers;
}

// Gives the registers at the next stop at a system call.
static Registers run_to_call(Loan* loan, ULong deadline_us)
{
   Tracee* tracee = &loan->tracee;
   do {
      request(loan, PTRACE_SYSCALL, 0, (void*)(UWord)tracee->signal);
      if (!tracee_await(loan->target, tracee, deadline_us))
         refuse(
            "thread %d of process %d waits for a lock that another thread keeps. It goes back to its work "
            "when it gets the lock",
            tracee->tid, loan->target->pid);
      if (tracee->state == TRACEE_ENDED)
         refuse_as_gone(loan->target->pid);
      if (tracee->state == TRACEE_STOPPED)
         refuse("process %d was stopped while memlab attached; nothing is recorded", loan->target->pid);
   } while (tracee->state != TRACEE_AT_CALL);
   Registers registers;
   request(loan, PTRACE_GETREGS, 0, &registers);
   return registers;
}

static Bool is_home(const Loan* loan, const Registers* registers)
{
   return registers->orig_rax == SYS_rt_sigreturn && registers->rsp == loan->frame;
}

// Leaves the thread at the entry of rt_sigreturn.
static void run_home(Loan* loan, CallWatcher watch, void* context)
{
   for (ULong deadline_us = monotonic_us() + PATIENCE_US;;) {
      Registers r = run_to_call(loan, deadline_us);
      long number = (long)r.orig_rax;
      if (is_home(loan, &r))
         return;
      loan->has_slept |=
         number == SYS_nanosleep || number == SYS_clock_nanosleep || (long)r.rax == -RESTART_WITH_BLOCK;
      if (watch && (long)r.rax != -ENOSYS)
         watch(number, (long)r.rax, (const UWord[]){r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, context);
   }
}

Loan* loan_begin(const Target* target, const Code* code, Tracee tracee)
{
   Loan* loan = host_alloc(sizeof *loan);
   loan->target = target;
   loan->tracee = tracee;
   loan->memory = target_open_file(target, "mem", O_RDWR);
   loan->sigreturn_code = find_code(code, "\x48\xC7\xC0\x0F\x00\x00\x00\x0F\x05", 9);
   loan->saving_code = find_code(code, "\x48\x89\x03\x5B\xC3", 5);
   if (!loan->sigreturn_code)
      refuse("%s lacks the code with which signal handlers return", code->libc->path);
   save_state(loan);
   write_frame(loan);

   Registers registers = heading_home(loan, -1);
   request(loan, PTRACE_SETREGS, 0, &registers);
   // A handler of the program must not run inside dlopen or malloc. Blocking a fault would make it fatal.
   ULong blocked = loan->blocked |
      ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGNAL_FOR_SETUID));
   request(loan, PTRACE_SETSIGMASK, sizeof blocked, &blocked);
   run_home(loan, NULL, NULL);
   return loan;
}

long loan_system_call(Loan* loan, long number, UWord first, UWord second)
{
   Registers registers = heading_home(loan, number);
   registers.rdi = first;
   registers.rsi = second;
   request(loan, PTRACE_SETREGS, 0, &registers);
   long result = (long)run_to_call(loan, monotonic_us() + PATIENCE_US).rax;
   run_home(loan, NULL, NULL);
   return result;
}

// Gives where its result will be.
static Addr set_up_call(const Loan* loan, Addr function, UWord first, UWord second)
{
   // The function returns to the saving code, which stores the result into the word that it then pops.
   const Addr way_back[] = {loan->saving_code, 0, loan->sigreturn_code};
   Addr result_at = loan->frame - 2 * sizeof(Addr);
   loan_write(loan, loan->frame - sizeof way_back, way_back, sizeof way_back);
   Registers registers = heading_home(loan, SYS_getpid);
   registers.rsp -= loan->saving_code ? sizeof way_back : sizeof(Addr);
   registers.rip = function;
   registers.rdi = first;
   registers.rsi = second;
   registers.rbx = result_at;
   request(loan, PTRACE_SETREGS, 0, &registers);
   return result_at;
}

UWord loan_call(Loan* loan, Addr function, UWord first, UWord second, CallWatcher watch, void* context)
{
   Addr result_at = set_up_call(loan, function, first, second);
   run_home(loan, watch, context);
   UWord result = 0;
   if (loan->saving_code)
      loan_read(loan, result_at, &result, sizeof result);
   return result;
}

Bool loan_finds_lock_free(Loan* loan, Addr function, UWord first, UWord second)
{
   set_up_call(loan, function, first, second);
   for (ULong deadline_us = monotonic_us() + PATIENCE_US;;) {
      Registers r = run_to_call(loan, deadline_us);
      if (is_home(loan, &r))
         return True;
      if (r.orig_rax == SYS_futex && (r.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT)
         return False;
   }
}

// From a stop on the kernel's way to signals, it restarts the thread's own call exactly as it would have.
static void restore_exactly(Loan* loan)
{
   Registers registers = heading_home(loan, SYS_getpid);
   request(loan, PTRACE_SETREGS, 0, &registers);
   tracee_interrupt(&loan->tracee);
   request(loan, PTRACE_CONT, 0, NULL);
   if (!tracee_await(loan->target, &loan->tracee, monotonic_us() + PATIENCE_US) ||
      loan->tracee.state == TRACEE_ENDED)
      refuse_as_gone(loan->target->pid);
   request(loan, PTRACE_SETREGSET, loan->vectors_kind, &loan->vectors);
   request(loan, PTRACE_SETSIGMASK, sizeof loan->blocked, &loan->blocked);
   if (loan->has_slept && (long)loan->registers.rax == -RESTART_WITH_BLOCK)
      loan->registers = rewound(loan->registers);
   request(loan, PTRACE_SETREGS, 0, &loan->registers);
}

void loan_end(Loan* loan)
{
   restore_exactly(loan);
   tracee_release(loan->target, &loan->tracee);
   close(loan->memory);
   host_free(loan);
}

#endif
