// SPDX-License-Identifier: GPL-2.0-or-later
// Requests of io_uring, from their submission until their completion is in the program's ring.

#pragma once

#include "kernel/held.h"

struct Ring;

void rings_before_syscall(UInt number, const UWord* arguments);

// Only for calls that succeeded.
void rings_after_syscall(UInt number, const UWord* arguments, UWord result);

void rings_end(struct Ring* ring);
void rings_for_each_held(HeldVisitor visit);
void rings_collect_spent(RangeMap* spent);
