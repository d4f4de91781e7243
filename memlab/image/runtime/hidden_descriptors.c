// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps our descriptors away from the low numbers, on which a program may count.

#include <linux/fcntl.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"

enum { FAR_AWAY = 900, BEYOND_STANDARD_STREAMS = 3 };

Int descriptor_hide(long fd)
{
   if (fd < 0)
      return (Int)fd;
   long hidden = descriptor_control((Int)fd, F_DUPFD_CLOEXEC, FAR_AWAY);
   if (hidden < 0)
      hidden = descriptor_control((Int)fd, F_DUPFD_CLOEXEC, BEYOND_STANDARD_STREAMS);
   SYSTEM_CALL(close, fd);
   return (Int)hidden;
}
