// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=mmap. A block is a mapping, or what is left of one.

#pragma once

#include "native/recording/reader.h"

// In a hook. Hold the lock from before the system call, or another thread could report the same addresses
// first. Take it before any other lock of ours.
void mappings_lock(void);
void mappings_unlock(void);

// These need the lock, and charge the calling thread's stack.
void mappings_add(Range range, const Callee* callee);
void mappings_remove(Range range);
void mappings_move(Range from, Range to, Bool is_fixed);

void mappings_list(Records* records);
void mappings_forget(void);
