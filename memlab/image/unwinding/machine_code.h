// SPDX-License-Identifier: GPL-2.0-or-later
// What the instructions around a return address tell, and the frames that the kernel makes for signals.

#pragma once

#include "image/unwinding/cursor.h"
#include "image/unwinding/registers.h"

// If not, the address was made up, as by makecontext, or is no return address at all.
Bool code_follows_call(Memory* memory, Cpu cpu, Addr return_address);

enum { NOT_SIGRETURN = -1 };

// A signal handler returns to code that calls sigreturn. For such code, this gives how far above the stack
// pointer the ucontext lies.
Int code_sigreturn_context(Memory* memory, Cpu cpu, Addr ip);

Bool registers_of_context(Memory* memory, Cpu cpu, Addr ucontext, Registers* registers);
