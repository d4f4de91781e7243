// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the stack of the calling thread. A walk takes no lock, calls nothing of libc, may run in a signal
// handler, and never faults, whatever the stack holds.

#pragma once

#include <ucontext.h>

#include "core/accounts/sites.h"
#include "native/stacks/start.h"

// Once, before the first walk. It may come before libc is initialised.
void stacks_start(void);

// The thread's own stack. If a stack pointer lies between these, all from there to `high` must be readable.
// On any other stack, a system call tests each page. Zeros are right, only slower.
typedef struct {
   Addr low, high;
} StackBounds;

// Frames of the recorder's own library are left out, wherever they are.
typedef struct {
   UInt n_ips;
   Bool is_truncated;
   UInt epoch;                // for SiteKey
   ULong tenants;             // for SiteKey. It is 0 unless libraries have taken turns at these addresses
   Addr ips[MAX_STACK_DEPTH]; // innermost first. In a caller, the last byte of its call
} Stack;

// The stack of the code that a signal has interrupted. Call it in the handler.
void stack_of_context(const ucontext_t* context, StackBounds bounds, UInt max_ips, Stack* stack);

// The stack of the calling code. An allocation hook uses known_stacks.h, which is much faster.
void stack_of_caller(StackBounds bounds, UInt max_ips, Stack* stack);
