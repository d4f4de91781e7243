// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a thread's seccomp filters, and follows every way that a system call of ours can take through them.

#include "inspector/attaching/filters.h"

#ifdef __x86_64__

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"

typedef struct {
   const HChar* name;
   UInt number;
} Call;

#define CALL(name) {#name, SYS_##name},
static const Call calls[] = {
#include "inspector/attaching/system_calls.def"
};

// What is known of the filter's accumulator when an instruction is reached.
typedef struct {
   enum { UNREACHED, KNOWN, UNKNOWN } kind;
   UInt value;
} Accumulator;

typedef struct {
   struct sock_filter code[BPF_MAXINSNS];
   Accumulator before[BPF_MAXINSNS];
   SizeT length;
} Filter;

static void reach(Filter* filter, SizeT place, Accumulator now)
{
   if (place >= filter->length)
      return;
   Accumulator* known = &filter->before[place];
   Bool agrees = known->kind == UNREACHED || (known->kind == now.kind && known->value == now.value);
   *known = agrees ? now : (Accumulator){UNKNOWN};
}

static void follow_jump(Filter* filter, SizeT place, Accumulator now)
{
   const struct sock_filter* jump = &filter->code[place];
   UInt test = BPF_OP(jump->code);
   if (test == BPF_JA) {
      reach(filter, place + 1 + jump->k, now);
      return;
   }
   Bool is_decided = now.kind == KNOWN && BPF_SRC(jump->code) == BPF_K;
   Bool holds = test == BPF_JEQ ? now.value == jump->k
      : test == BPF_JGT         ? now.value > jump->k
      : test == BPF_JGE         ? now.value >= jump->k
                                : (now.value & jump->k) != 0;
   if (!is_decided || holds)
      reach(filter, place + 1 + jump->jt, now);
   if (!is_decided || !holds)
      reach(filter, place + 1 + jump->jf, now);
}

static Accumulator compute(const struct sock_filter* step, Accumulator now, UInt number)
{
   if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
      return (Accumulator){KNOWN, number};
   if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
      return (Accumulator){KNOWN, AUDIT_ARCH_X86_64};
   if (step->code == (BPF_ALU | BPF_AND | BPF_K))
      return (Accumulator){now.kind, now.value & step->k};
   return (Accumulator){UNKNOWN};
}

static Bool is_harmless(const struct sock_filter* verdict)
{
   UInt action = verdict->k & SECCOMP_RET_ACTION_FULL;
   return BPF_RVAL(verdict->code) == BPF_K &&
      (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO ||
         action == SECCOMP_RET_TRACE || action == SECCOMP_RET_USER_NOTIF);
}

// Filters jump only forwards, so one pass is enough. The call's arguments count as unknown.
static Bool may_kill(Filter* filter, UInt number)
{
   memset(filter->before, 0, sizeof filter->before);
   reach(filter, 0, (Accumulator){KNOWN});
   for (SizeT place = 0; place < filter->length; place++) {
      const struct sock_filter* step = &filter->code[place];
      Accumulator now = filter->before[place];
      if (now.kind == UNREACHED)
         continue;
      if (BPF_CLASS(step->code) == BPF_JMP)
         follow_jump(filter, place, now);
      else if (BPF_CLASS(step->code) != BPF_RET)
         reach(filter, place + 1, compute(step, now, number));
      else if (!is_harmless(step))
         return True;
   }
   return False;
}

// Inside a container, the runtime gives every process the same filter, which fails calls and does not kill.
static Bool has_our_filters(const Target* target, const HChar* status)
{
   HChar* own_status = proc_read(AT_FDCWD, "/proc/self/status", NULL);
   ULong n_filters = proc_number_field(own_status, "Seccomp_filters:");
   host_free(own_status);
   return n_filters && n_filters == proc_number_field(status, "Seccomp_filters:") &&
      target_shares_namespace(target, "mnt") && target_shares_namespace(target, "pid");
}

void filters_check(const Target* target, Int tid)
{
   HChar* status = target_read_thread_file(target, tid, "status");
   Bool is_free = proc_number_field(status, "Seccomp:") == 0 || has_our_filters(target, status);
   host_free(status);
   if (is_free)
      return;
   Filter* filter = host_alloc(sizeof *filter);
   UWord index = 0;
   for (long length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter->code)) > 0; index++) {
      filter->length = length;
      for (SizeT i = 0; i < COUNT_OF(calls); i++)
         if (may_kill(filter, calls[i].number))
            refuse("process %d has a seccomp filter that could kill it when the recorder calls %s; "
                   "'memlab inspect' runs nothing in it",
               target->pid, calls[i].name);
   }
   if (index == 0)
      refuse(
         "process %d has a seccomp filter that might kill it, and only root outside any container can read "
         "that; 'memlab inspect' runs nothing in it",
         target->pid);
   host_free(filter);
}

#endif
