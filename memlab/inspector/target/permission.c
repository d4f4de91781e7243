// SPDX-License-Identifier: GPL-2.0-or-later
// Works out why the kernel denies us a process. It gives the same error for every cause.

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"
#include "inspector/target/target.h"

#define CAPABILITY_REMEDY                                                                       \
   "in a container, start it with 'docker run --cap-add=SYS_PTRACE', or add SYS_PTRACE to the " \
   "pod's securityContext.capabilities; or run memlab on the host"

static ULong capabilities(const HChar* status, const HChar* key)
{
   const HChar* value = proc_field(status, key);
   return value ? proc_number(&value, 16) : 0;
}

// The real, the effective and the saved id must all be ours. Gives the first that is not.
static UInt other_id(const HChar* status, const HChar* key, UInt ours)
{
   const HChar* at = proc_field(status, key);
   for (UInt i = 0; at && i < 3; i++, at++) {
      UInt id = (UInt)proc_number(&at, 10);
      if (id != ours)
         return id;
   }
   return ours;
}

static const HChar* user_name(UInt id)
{
   static HChar number[16];
   const struct passwd* entry = getpwuid(id);
   text_format(number, sizeof number, "%u", id);
   return entry ? entry->pw_name : number;
}

static void check_tracer(const Target* target, const HChar* status)
{
   Int tracer = (Int)proc_number_field(status, "TracerPid:");
   if (!tracer)
      return;
   HChar path[32];
   text_format(path, sizeof path, "/proc/%d/comm", tracer);
   const HChar* name = proc_read(AT_FDCWD, path, NULL);
   name = name ? name : "a debugger";
   refuse_for_now(
      "process %d is already traced by %.*s (pid %d), and it can have only one tracer; detach that first",
      target->pid, (Int)strcspn(name, "\n"), name, tracer);
}

static void check_unprivileged(
   const Target* target, const HChar* status, const HChar* own_status, ULong scope)
{
   Int pid = target->pid;
   const HChar* remedy = geteuid() == 0 ? "root lacks the capability CAP_SYS_PTRACE here: " CAPABILITY_REMEDY
                                        : "run memlab as root, for example with sudo";
   UInt user = other_id(status, "Uid:", geteuid());
   if (user != geteuid())
      refuse("process %d belongs to the user %s; %s", pid, user_name(user), remedy);
   if (other_id(status, "Gid:", getegid()) != getegid())
      refuse("process %d runs with another group than yours; %s", pid, remedy);
   if (capabilities(status, "CapPrm:") & ~capabilities(own_status, "CapEff:"))
      refuse("process %d has capabilities that memlab lacks; %s", pid, remedy);
   // The kernel gives the files of such a process to root.
   struct stat memory;
   if (fstatat(target->folder, "mem", &memory, 0) == 0 && memory.st_uid != geteuid())
      refuse("process %d is not dumpable, as after a change of user or prctl(PR_SET_DUMPABLE, 0); %s", pid,
         remedy);
   if (scope)
      refuse(
         "kernel.yama.ptrace_scope is %llu, which keeps memlab from reading process %d; %s; or allow it with "
         "'sysctl kernel.yama.ptrace_scope=0'",
         scope, pid, remedy);
}

void target_refuse_access(const Target* target, Int tid, Int error)
{
   const HChar* status = target_read_thread_file(target, tid, "status");
   if (error == ESRCH || target_thread_has_ended(target, tid))
      refuse_as_gone(target->pid);
   if (error != EPERM && error != EACCES)
      refuse("cannot read process %d: %s", target->pid, strerror(error));
   const HChar* own_status = proc_read(AT_FDCWD, "/proc/self/status", NULL);
   ULong scope = proc_number_field(proc_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", NULL), "");
   if (scope >= 3)
      refuse("kernel.yama.ptrace_scope is 3, which forbids all tracing until the machine restarts; "
             "inspect a core file of process %d instead",
         target->pid);
   Bool is_privileged = capabilities(own_status, "CapEff:") >> CAP_SYS_PTRACE & 1;
   if (!is_privileged)
      check_unprivileged(target, status, own_status, scope);
   check_tracer(target, status);
   if (!is_privileged && geteuid() == 0)
      refuse(
         "memlab needs the capability CAP_SYS_PTRACE to read process %d: " CAPABILITY_REMEDY, target->pid);
   if (proc_number_field(own_status, "Seccomp:"))
      refuse("a seccomp filter or a security module keeps memlab from tracing process %d: " CAPABILITY_REMEDY,
         target->pid);
   refuse("the kernel does not let memlab trace process %d. SELinux, AppArmor or a user namespace may be the "
          "cause; run memlab as root on the host",
      target->pid);
}
