// SPDX-License-Identifier: GPL-2.0-or-later
// The monitor commands that look at single blocks.

#pragma once

#include "platform/host.h"

// Lists the blocks of these loss records, numbered from 1, with the lost blocks that each leads.
// With a set of heuristics, only blocks that those keep reachable.
void block_list_print(UInt first_record, UInt last_record, UInt max_blocks, UInt heuristics);

void who_points_at_print(Addr target, SizeT length);
