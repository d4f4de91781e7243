// SPDX-License-Identifier: GPL-2.0-or-later
// Knows the shells and the programs such as `env`, whose job is to start another program.

#include "common/checkpoints/wrappers.h"

#include "common/files/operations.h"
#include "core/support/text.h"

Bool only_starts_commands(const HChar* executable)
{
   static const HChar* const starters[] = {"sh", "ash", "bash", "busybox", "dash", "ksh", "mksh", "zsh",
      "chroot", "chrt", "env", "gosu", "ionice", "nice", "nohup", "numactl", "prlimit", "setarch", "setpriv",
      "setsid", "stdbuf", "su-exec", "taskset", "unshare"};
   const HChar* name = path_name(executable);
   for (UInt i = 0; i < COUNT_OF(starters); i++)
      if (text_equals(name, starters[i]))
         return True;
   return False;
}
