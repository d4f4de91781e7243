// SPDX-License-Identifier: GPL-2.0-or-later
// What core/base.h asks of a host, for code that runs inside the program or in a snapshot of it. Any lock of
// libc may be held there for ever, so none of this calls libc.

#pragma once

#include "core/base.h"

// The host's memory functions may be called from any thread, but not from a signal handler that has
// interrupted one of them. A fork, and a halt for a snapshot, must come between these two.
void runtime_lock(void);
void runtime_unlock(void);
Bool runtime_is_locked(void);

// Maps zeroed memory, as host_map does, but gives NULL if there is none. A program that runs must outlive us.
void* runtime_try_map(SizeT bytes);

// Counts a mapping as ours, or no longer. host_map and host_unmap do this themselves.
void runtime_claim(const void* memory, SizeT bytes);
void runtime_disclaim(const void* memory);

// All of our own mappings, in no order. No word in them is a root. The visitor may allocate.
void runtime_visit_own_memory(RangeVisitor visit, void* context);

typedef struct {
   // Gets whole lines, each of which starts with `prefix`. Without it, they go to standard error.
   void (*write_log)(const HChar* text, SizeT length);
   HChar prefix[24];
   // Must not return. Without it, the process ends with status 1.
   void (*on_failure)(void);
   // Unless it is NULL, it is called for each second of a wait for the lock, whose holder may have been
   // killed.
   void (*on_long_wait)(void);
   // It has called mlockall with MCL_FUTURE. Our memory must not use up its limit.
   Bool program_locks_memory;
} RuntimeSettings;

extern RuntimeSettings runtime;

// Calls `on_failure`, once the log has said why.
__attribute__((noreturn)) void runtime_give_up(void);
