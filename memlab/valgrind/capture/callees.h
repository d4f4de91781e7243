// SPDX-License-Identifier: GPL-2.0-or-later
// The callees that only the Valgrind tool has, and the operators that run for real.

#pragma once

#include "common/allocators/callees.h"
#include "platform/cpu.h"

// These have no frame of their own: the stack starts in the function that made the request.
extern const Callee callee_malloclike;
extern const Callee callee_mempool;
extern const Callee callee_mapping;

// Once Valgrind has read the tool's own symbols.
void callees_start(void);

// What the installed memcheck calls a realloc of NULL, so that its suppressions match.
const Callee* callee_for_fresh_realloc(const Callee* callee);

// An operator new that runs for real and takes its memory from malloc. The stack of such a block starts at
// the operator, as it does in memcheck, and any release matches it.
// `always_runs` is False for one that runs only when memory is short.
void callees_add_wrapper(Addr start, SizeT size, const Callee* callee, Bool always_runs);
void callees_forget_wrappers(Addr start, Addr end);
const Callee* callees_wrapper_at(Addr ip);

// The operator new[] that this call site is known to call, or NULL.
const Callee* callees_array_wrapper_called_from(Addr ip);
