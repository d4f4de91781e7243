// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `memlab run` what became of each of the run's files.

#include "files/file_list.h"

#include "files/handover.h"
#include "files/operations.h"
#include "platform/sockets.h"

Bool file_list_reports_leaks;

void file_list_note(FileNews news, const HChar* text)
{
   HChar message[PATH_CAPACITY + 1];
   VG_(snprintf)(message, sizeof message, "%c%s", news, text);
   // A daemon may outlive the command.
   if (handover.file_list >= 0 &&
      !socket_send(handover.file_list, message, VG_(strlen)(message), NO_DESCRIPTOR))
      descriptor_close(&handover.file_list);
}
