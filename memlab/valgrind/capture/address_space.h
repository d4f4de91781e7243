// SPDX-License-Identifier: GPL-2.0-or-later
// Arranges the program's address space so that it behaves more as it does natively.

#pragma once

#include "platform/host.h"

// Gives the break room to grow.
void address_space_move_break(void);

// Makes new mappings land at high addresses, for as long as the program has no use for low ones.
void address_space_prefer_high(void);
void address_space_before_syscall(ThreadId tid, UInt number, const UWord* arguments);
