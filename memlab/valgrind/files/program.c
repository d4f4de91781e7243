// SPDX-License-Identifier: GPL-2.0-or-later
// The program as the names of its files know it, and what it passes on at exec.

#include "files/program.h"

#include "common/files/program.h"
#include "platform/kernel.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

Int program_pid(void)
{
   return VG_(getpid)();
}

const HChar* program_variable(const HChar* name)
{
   return VG_(getenv)(name);
}

const HChar* program_directory(void)
{
   return VG_(get_startup_wd)();
}

void handover_start(void)
{
   descriptors_reserve();
   handover.deputy = descriptor_hide(handover.deputy);
   handover.file_list = descriptor_hide(handover.file_list);
}

void handover_pass_on(void)
{
   if (handover.is_after_exec)
      VG_(dropTailXA)(VG_(args_for_valgrind), 1);
   handover.is_after_exec = True;
   descriptor_keep_on_exec(handover.deputy);
   descriptor_keep_on_exec(handover.file_list);
   HChar* option = handover_option(&handover);
   VG_(addToXA)(VG_(args_for_valgrind), &option);
}
