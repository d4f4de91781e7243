// SPDX-License-Identifier: GPL-2.0-or-later
// What the search must know about a mapping, and Valgrind does not record.

#pragma once

#include "platform/range_map.h"

// Mapped with MAP_SHARED. Each value is the effective user at the time.
extern RangeMap shared_mappings;

// Registered with a userfaultfd. To read a missing page there is to wait for one of the program's threads.
extern RangeMap served_mappings;

void mapping_kinds_after_syscall(UInt number, const UWord* arguments, UWord result);
