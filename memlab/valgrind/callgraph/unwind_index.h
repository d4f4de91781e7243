// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the bounds of functions that have no symbol, in the index of their object's unwind tables.

#pragma once

#include "platform/range_map.h"

#include "pub_tool_debuginfo.h"

// Both are relative to the start of .eh_frame_hdr.
typedef struct {
   Int function;
   Int description;
} UnwindIndexRow;

// A zeroed one is empty.
typedef struct {
   Addr base;
   const UnwindIndexRow* rows;
   UInt count;
} UnwindIndex;

UnwindIndex unwind_index_of(const DebugInfo* object);

Bool unwind_index_find(const UnwindIndex* index, Addr address, Range* function);
