// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that a program has left with the kernel. `descriptors` is always its folder fdinfo in /proc.

#pragma once

#include "core/support/vector.h"

typedef struct {
   const HChar* what; // such as "epoll data"
   UWord value;
   UInt thread;     // from 1, or 0
   Bool is_unknown; // the kernel has such pointers, but does not show them
} HeldPointer;

typedef VECTOR(HeldPointer) HeldPointers;
typedef VECTOR(UInt) Epolls;

// Lists the descriptors of epoll and io_uring instances. It looks at every descriptor, so call it before the
// program is halted. Free the list.
Epolls kernel_held_find_epolls(const HChar* descriptors);

// Adds the data of these instances and the values of timers. Call it while the program is halted: a
// connection that it closes later would look lost.
void kernel_held_read(HeldPointers* held, const HChar* descriptors, const Epolls* epolls);
