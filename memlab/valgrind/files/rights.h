// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the deputy just before a system call that could cost the program its access.

#pragma once

#include "platform/host.h"

// At the start, when the program before an exec may have left a deputy.
void rights_resume(void);

void rights_before_syscall(UInt number, const UWord* arguments);
