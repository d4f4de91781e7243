// SPDX-License-Identifier: GPL-2.0-or-later
// What the other threads held when the process forked. The child has their blocks, and no way to free them.

#pragma once

#include "kernel/held.h"

void forked_threads_before_fork(ThreadId tid);

// Adds a pointer that the kernel kept for a thread. Call it in the child, before forked_threads_in_child.
void forked_threads_inherit(ThreadId tid, UWord value);
void forked_threads_in_child(void);

void forked_threads_for_each_held(HeldVisitor visit);
