// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that a program has left with the kernel. `descriptors` is always its folder fdinfo in /proc.

#pragma once

#include "image/model/image.h"

typedef struct {
   const HChar* what; // such as "epoll data"
   UWord value;
   UInt thread; // from 1, or 0
} HeldPointer;

// As `what`, this says that signals are pending whose values /proc does not show.
#define UNREAD_SIGNALS "unread signals"

typedef VECTOR(HeldPointer) HeldPointers;

typedef struct {
   enum { KEPT_BY_POLLER, KEPT_BY_QUEUE, KEPT_BY_AIO } kind;
   UInt descriptor;
} Keeping;

typedef VECTOR(Keeping) Epolls;

// Lists the epoll and io_uring instances, message queues and aio contexts. It looks at every descriptor and
// mapping, so call it before the program is halted. Free the list.
Epolls kernel_held_find_epolls(const HChar* descriptors);

// Adds the pointers that the kernel shows, and an entry with no value for each kind that it seems to hide.
// Call it while the program is halted: a connection that it closes later would look lost.
void kernel_held_read(HeldPointers* held, const HChar* descriptors, const Epolls* epolls);

// NULL, or a sentence that says why the kernel may have pointers that are not in `held`.
const HChar* kernel_held_gap(const HeldPointers* held, const Image* image);
