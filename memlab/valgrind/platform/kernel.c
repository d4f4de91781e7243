// SPDX-License-Identifier: GPL-2.0-or-later
// System calls that memlab makes for itself, and the descriptors that it keeps from the program.

#include "platform/kernel.h"

#include "platform/internals_process.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

// scripts/memlab/running/log.py knows how many there are.
enum { N_OWN_DESCRIPTORS = 12 };

enum { DUPLICATE_CLOSED_ON_EXEC = 1030 };

Word kernel_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)
{
   SysRes result = VG_(do_syscall)(number, a, b, c, d, e, f, 0, 0);
   return sr_isError(result) ? -(Word)sr_Err(result) : (Word)sr_Res(result);
}

// As Valgrind does for its own: raise the real limit if that is allowed, or else lower the program's.
void descriptors_reserve(void)
{
   struct vki_rlimit limit;
   if (VG_(getrlimit)(VKI_RLIMIT_NOFILE, &limit) < 0)
      return;
   limit.rlim_cur += N_OWN_DESCRIPTORS;
   if (VG_(setrlimit)(VKI_RLIMIT_NOFILE, &limit) < 0 && VG_(fd_hard_limit) > 2 * N_OWN_DESCRIPTORS) {
      VG_(fd_hard_limit) -= N_OWN_DESCRIPTORS;
      VG_(fd_soft_limit) -= N_OWN_DESCRIPTORS;
   }
}

Int descriptor_hide(Word fd)
{
   if (fd < 0)
      return (Int)fd;
   Word hidden = descriptor_control((Int)fd, DUPLICATE_CLOSED_ON_EXEC, VG_(fd_hard_limit));
   VG_(close)((Int)fd);
   return (Int)hidden;
}
