// SPDX-License-Identifier: GPL-2.0-or-later
// Tells when the program first has memory that is worth a checkpoint.

#pragma once

#include "platform/host.h"

#include "libvex_ir.h"

// Gets each block that is translated, and gives it back.
IRSB* start_up_see_block(IRSB* block, Addr start);

Bool start_up_is_over(void);

// The file that the program started in. For a script, that is its interpreter.
const HChar* start_up_executable(void);
