// SPDX-License-Identifier: GPL-2.0-or-later
// Who this process is and how it ended, as its system calls tell.

#pragma once

#include "core/accounts/process.h"
#include "platform/host.h"

extern Process process;

void process_register(void);
void process_start(void);

// Whether it has asked to exit. Some of its code may still run, to free the C library's blocks.
Bool process_is_exiting(void);

// At exit.
Ending process_ending(void);
