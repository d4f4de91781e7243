// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the debug information of unloaded libraries outside the core's list, until it is needed.

#pragma once

#include "platform/host.h"

#include "pub_tool_debuginfo.h"

// Call it just before the core hears that the object is unloaded. It was loaded in `first_epoch`.
void archive_note_unloaded(const DebugInfo* object, UInt first_epoch);

// Takes out of the core's list what the core has kept of those objects.
void archive_collect(void);

// Lets the core name addresses of that epoch, until the next call of either function.
void archive_recall(DiEpoch epoch);
