// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the waits for a child. A tracer waits for all kinds until there is none, and would wait for
// the companion for ever.

#include <sys/resource.h>

#include "native/lifetime/companion.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/real_calls.h"

static NEVER_INLINE void send_companion_away(void)
{
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (!turn_begin(&turn, &context))
      return;
   companion_suspend();
   companion_leave_family();
   companion_resume();
   turn_end(&turn);
}

static void before_wait(Bool is_for_any, int flags)
{
   real_calls_find();
   if (is_for_any && flags & (__WALL | __WCLONE) && !(flags & WNOHANG) && companion_is_child() &&
      errands_are_possible())
      send_companion_away();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// The header may give wait4 the name of its variant for a wider time_t.
STAND_IN __typeof__(wait4) plain_wait4 __asm__("wait4");

pid_t plain_wait4(pid_t pid, int* status, int flags, struct rusage* usage)
{
   before_wait(pid == -1, flags);
   return libc.wait4(pid, status, flags, usage);
}

STAND_IN pid_t waitpid(pid_t pid, int* status, int flags)
{
   before_wait(pid == -1, flags);
   return libc.waitpid(pid, status, flags);
}

STAND_IN int waitid(idtype_t kind, id_t id, siginfo_t* info, int flags)
{
   before_wait(kind == P_ALL, flags);
   return libc.waitid(kind, id, info, flags);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
