// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that the kernel keeps for as long as a file is open: epoll data and a message queue's notice.

#pragma once

#include "kernel/held.h"

// These get only the calls that succeeded, but for close, which closes even when it fails.
void descriptors_after_syscall(UInt number, const UWord* arguments, UWord result);

// The io_uring behind the descriptor, which is ended with the last descriptor for it.
struct Ring;
void descriptors_set_ring(UInt fd, struct Ring* ring);
struct Ring* descriptors_ring(UInt fd);

// A queue's notice is sent once, and a forked child gets none.
void descriptors_forget_notices(Int signal);
enum { ANY_SIGNAL = -1 };

void descriptors_for_each_held(HeldVisitor visit);
