// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `memlab run` what became of each of the run's files.

#include "common/files/file_list.h"

#include "common/files/handover.h"
#include "common/files/operations.h"
#include "common/system/sockets.h"
#include "core/support/text.h"

Bool file_list_reports_leaks;

void file_list_note(FileNews news, const HChar* text)
{
   HChar message[PATH_CAPACITY + 1];
   text_format(message, sizeof message, "%c%s", news, text);
   // A daemon may outlive the command.
   if (handover.file_list >= 0 && !socket_send(handover.file_list, message, strlen(message), NO_DESCRIPTOR))
      descriptor_close(&handover.file_list);
}
