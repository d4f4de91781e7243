// SPDX-License-Identifier: GPL-2.0-or-later
// Carries what is known about files across exec, in an option for the next program.

#include "common/files/handover.h"

#include "common/files/program.h"
#include "common/system/descriptors.h"
#include "core/support/text.h"

enum { N_NUMBERS = sizeof(Handover) / sizeof(UInt) };

Handover handover = {.deputy = NO_DESCRIPTOR, .file_list = NO_DESCRIPTOR};

static const HChar* first_directory;

const HChar* handover_parse(const HChar* text, void* unused)
{
   UInt* numbers = (UInt*)&handover;
   for (UInt i = 0; i < N_NUMBERS; i++) {
      for (numbers[i] = 0; is_digit(*text); text++)
         numbers[i] = numbers[i] * 10 + (*text - '0');
      if (*text++ != ',')
         return "what memlab passes on at exec";
   }
   first_directory = *text ? text : NULL;
   return NULL;
}

const HChar* handover_directory(void)
{
   return first_directory ? first_directory : program_directory();
}

HChar* handover_option(const Handover* passed)
{
   const HChar* directory = handover_directory() ? handover_directory() : "";
   SizeT size = sizeof HANDOVER_OPTION + N_NUMBERS * sizeof "4294967295" + strlen(directory) + 1;
   HChar* option = host_alloc(size);
   SizeT length = text_format(option, size, HANDOVER_OPTION "=");
   for (UInt i = 0; i < N_NUMBERS; i++)
      length += text_format(option + length, size - length, "%u,", ((const UInt*)passed)[i]);
   text_format(option + length, size - length, "%s", directory);
   return option;
}

void handover_restart(void)
{
   handover = (Handover){.is_child = True,
      .is_after_exec = handover.is_after_exec,
      .deputy = handover.deputy,
      .file_list = handover.file_list};
}
