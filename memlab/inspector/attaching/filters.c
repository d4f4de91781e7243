// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a thread's seccomp filters, and checks them before anything runs in it.

#include "inspector/attaching/filters.h"

#ifdef __x86_64__

#include <fcntl.h>
#include <sys/ptrace.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"
#include "native/lifetime/filters.h"

// Inside a container, the runtime gives every process the same filter, which fails calls and does not kill.
static Bool has_our_filters(const Target* target, const HChar* status)
{
   HChar* own_status = proc_read(AT_FDCWD, "/proc/self/status", NULL);
   ULong n_filters = proc_number_field(own_status, "Seccomp_filters:");
   host_free(own_status);
   return n_filters && n_filters == proc_number_field(status, "Seccomp_filters:") &&
      target_shares_namespace(target, "mnt") && target_shares_namespace(target, "pid");
}

void filters_check(const Target* target, Int tid, Bool* forbids_mincore)
{
   HChar* status = target_read_thread_file(target, tid, "status");
   Bool is_free = proc_number_field(status, "Seccomp:") == 0 || has_our_filters(target, status);
   host_free(status);
   if (is_free)
      return;
   static struct sock_filter code[BPF_MAXINSNS];
   UWord index = 0;
   for (long length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, code)) > 0; index++) {
      struct sock_fprog filter = {length, code};
      *forbids_mincore |= !filter_allows_mincore(&filter);
      if (!filter_allows_attach(&filter))
         refuse("process %d has a seccomp filter that could kill it for a system call of the recorder; "
                "'memlab inspect' runs nothing in it",
            target->pid);
   }
   if (index == 0)
      refuse(
         "process %d has a seccomp filter that might kill it, and only root outside any container can read "
         "that; 'memlab inspect' runs nothing in it",
         target->pid);
}

#endif
