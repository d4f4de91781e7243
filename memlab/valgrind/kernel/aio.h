// SPDX-License-Identifier: GPL-2.0-or-later
// Requests of Linux's native asynchronous I/O, from io_submit until the program collects their events.

#pragma once

#include "kernel/held.h"

// Before the call, since another thread may collect a request before its submission returns.
void aio_before_syscall(UInt number, const UWord* arguments);
void aio_after_syscall(UInt number, const UWord* arguments, SysRes result);
void aio_forget_all(void);
void aio_for_each_held(HeldVisitor visit);
void aio_collect_spent(RangeMap* spent);
