// SPDX-License-Identifier: GPL-2.0-or-later
// For --track=faults: the pages that system calls bring in or take away without mapping or writing them.

#pragma once

#include "platform/host.h"

void kernel_touches_start(void);

// For every call, after faults_apply has had its change of mappings.
void kernel_touches_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result);
