// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the debug information of unloaded libraries outside Valgrind's list, until it is needed.

#pragma once

#include "platform/host.h"

#include "pub_tool_debuginfo.h"

// Call it just before Valgrind hears that the object is unloaded. It was loaded in `first_epoch`.
void archive_note_unloaded(const DebugInfo* object, UInt first_epoch);

// Takes out of Valgrind's list what Valgrind has kept of those objects.
void archive_collect(void);

// Lets Valgrind name addresses of that epoch, until the next call of either function.
void archive_recall(DiEpoch epoch);
