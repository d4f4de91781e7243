// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that gdb and vgdb can send: memcheck's about leaks, and massif's.

#pragma once

#include "platform/host.h"

// False if the command is not ours.
Bool monitor_handle(ThreadId tid, const HChar* command);
