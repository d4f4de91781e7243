// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a thread of another process call functions, on amd64.
//
// The thread's whole state is first written to its stack, as the frame of a signal. Every call returns into
// rt_sigreturn, where we catch the thread. If we have died by then, the kernel restores it from that frame.

#pragma once

#include "inspector/attaching/safe_point.h"

typedef struct Loan Loan;

enum { SCRATCH_SIZE = 12 << 10 };

// The thread must be held at a safe point.
Loan* loan_begin(const Target* target, const Code* code, Tracee tracee);

// Gives the thread back as it was, and releases it.
void loan_end(Loan* loan);

// Where SCRATCH_SIZE bytes of its stack are free for arguments.
Addr loan_scratch(const Loan* loan);

void loan_write(const Loan* loan, Addr address, const void* bytes, SizeT size);
Bool loan_read(const Loan* loan, Addr address, void* into, SizeT size);

// Gives the kernel's result.
long loan_system_call(Loan* loan, long number, UWord first, UWord second);

// Hears of each system call that a function makes, just after it.
typedef void (*CallWatcher)(long number, long result, const UWord* arguments, void* context);

// Gives the function's result if libc has the few instructions that save it, and else 0. `watch` may be NULL.
UWord loan_call(Loan* loan, Addr function, UWord first, UWord second, CallWatcher watch, void* context);

// Calls a function that only takes one lock and gives it back. False if it would have to wait; it is then
// abandoned.
Bool loan_finds_lock_free(Loan* loan, Addr function, UWord first, UWord second);
