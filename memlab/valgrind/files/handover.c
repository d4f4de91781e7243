// SPDX-License-Identifier: GPL-2.0-or-later
// Carries what is known about files across exec, in an option that Valgrind starts Valgrind again with.

#include "files/handover.h"

#include "platform/kernel.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"

enum { N_NUMBERS = sizeof(Handover) / sizeof(UInt) };

Handover handover = {.deputy = NO_DESCRIPTOR, .file_list = NO_DESCRIPTOR};

static const HChar* first_directory;

const HChar* handover_parse(const HChar* text, void* unused)
{
   UInt* numbers = (UInt*)&handover;
   for (UInt i = 0; i < N_NUMBERS; i++)
      if (!VG_(parse_UInt)(&text, &numbers[i]) || *text++ != ',')
         return "what memlab passes on at exec";
   first_directory = *text ? text : NULL;
   return NULL;
}

void handover_start(void)
{
   descriptors_reserve();
   handover.deputy = descriptor_hide(handover.deputy);
   handover.file_list = descriptor_hide(handover.file_list);
}

const HChar* handover_directory(void)
{
   return first_directory ? first_directory : VG_(get_startup_wd)();
}

void handover_pass_on(void)
{
   if (handover.is_after_exec)
      VG_(dropTailXA)(VG_(args_for_valgrind), 1);
   handover.is_after_exec = True;
   descriptor_keep_on_exec(handover.deputy);
   descriptor_keep_on_exec(handover.file_list);

   const HChar* directory = handover_directory() ? handover_directory() : "";
   HChar* option = VG_(malloc)(
      "memlab.option", sizeof HANDOVER_OPTION + N_NUMBERS * sizeof "4294967295" + VG_(strlen)(directory) + 1);
   UInt length = VG_(sprintf)(option, HANDOVER_OPTION "=");
   for (UInt i = 0; i < N_NUMBERS; i++)
      length += VG_(sprintf)(option + length, "%u,", ((const UInt*)&handover)[i]);
   VG_(strcpy)(option + length, directory);
   VG_(addToXA)(VG_(args_for_valgrind), &option);
}

void handover_restart(void)
{
   handover = (Handover){.is_child = True,
      .is_after_exec = handover.is_after_exec,
      .deputy = handover.deputy,
      .file_list = handover.file_list};
}
