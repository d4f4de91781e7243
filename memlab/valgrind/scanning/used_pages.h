// SPDX-License-Identifier: GPL-2.0-or-later
// Which pages the program may have put pointers in. To read any other would bring it into memory.

#pragma once

#include "platform/system.h"

#include "pub_tool_aspacemgr.h"

// Forgets what was found out. Call it each time that the program has run.
void used_pages_reset(void);

// Visits the used parts of a range that lies within the segment. They may still fault.
void used_pages_for_each(const NSegment* segment, Addr start, Addr end, RangeVisitor visit, void* context);

Bool used_pages_has(const NSegment* segment, Addr address);
