// SPDX-License-Identifier: GPL-2.0-or-later
// Reports errors through Valgrind, which counts them, merges repeats and applies suppressions.

#pragma once

#include "core/writers/leak_report.h"
#include "search/search.h"
#include "platform/cpu.h"

// Valgrind keeps a LeakError with each error of the type ERROR_LEAK.
typedef enum { ERROR_LEAK, ERROR_INVALID_FREE, ERROR_MISMATCHED_FREE, ERROR_BAD_POOL } ErrorType;

// The leaks of a site for which `is_excused` is true count as suppressed.
void errors_register(Bool (*is_excused)(const Site* site));

// At the entry of an allocator function.
void errors_report_in_call(GuestState* state, const Callee* callee, ErrorType type, Addr address);

// In a client request. `problem` says what was wrong with a pool request, and is otherwise NULL.
void errors_report(ThreadId tid, ErrorType type, Addr address, const HChar* problem);

// With the stack that made the block, as no thread is left at exit.
void errors_report_overlap(ThreadId tid, const Block* block);

// Gives whether a suppression matches.
Bool errors_report_leak(ThreadId tid, const LeakError* leak, Bool prints, Bool counts);

// Prints where the address lies: in which block, stack or variable.
void errors_describe_address(Addr address);
