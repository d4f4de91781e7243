// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the deputy just before a system call that could cost the program its access.

#include "files/rights.h"

#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "platform/analyser_process.h"
#include "platform/internals_process.h"
#include "platform/kernel.h"
#include "symbols/analyser.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_clientstate.h"
#include "pub_tool_libcproc.h"

static void let_go_of_memory(void)
{
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkAnonC | SkFileC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++)
      KERNEL(munmap, starts[i], VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i]);
   // A search for the program by name, as by pkill, must not find the deputy.
   HChar** end = internals_end_of_arguments();
   for (HChar** word = end - 1 - VG_(sizeXA)(VG_(args_for_client)); word < end; word++)
      VG_(memset)(*word, 0, VG_(strlen)(*word));
}

// Shells and make set the ids that they already have.
static Bool names_another_user(const UWord* ids, UInt count)
{
   for (UInt i = 0; i < count; i++)
      if ((UInt)ids[i] != ~0U && (UInt)ids[i] != (UInt)VG_(geteuid)())
         return True;
   return False;
}

static Bool may_cost_access(UInt number, const UWord* arguments)
{
   switch (number) {
   case KERNEL_WIDE_IDS(setuid):
   case KERNEL_WIDE_IDS(setfsuid):
      return names_another_user(arguments, 1);
   case KERNEL_WIDE_IDS(setreuid):
      return names_another_user(arguments, 2);
   case KERNEL_WIDE_IDS(setresuid):
      return names_another_user(arguments, 3);
   case __NR_prctl:
      return arguments[0] == PRCTL_SET_SECCOMP;
   case __NR_capset:
   case __NR_chroot:
   case __NR_pivot_root:
   case __NR_mount:
   case __NR_umount2:
   case __NR_unshare:
   case __NR_setns:
   case LANDLOCK_RESTRICT_SELF:
      return True;
   default:
      return False;
   }
}

void rights_resume(void)
{
   if (handover.deputy >= 0)
      analyser_start_through(deputy_start_analyser);
}

void rights_before_syscall(UInt number, const UWord* arguments)
{
   if (may_cost_access(number, arguments)) {
      analyser_start_through(deputy_start_analyser);
      deputy_start(&(DeputyHost){let_go_of_memory, analyser_process_start_as_child});
   }
}
