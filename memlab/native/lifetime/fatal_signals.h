// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the last report when a signal is about to end the program.
//
// We handle a signal only while the program leaves it to its default action, and the program still reads that
// default back. Afterwards the signal comes again, so the status and a core dump are what they would have
// been.

#pragma once

#include "core/base.h"

void fatal_signals_take(void);
void fatal_signals_in_forked_child(void);

// For the companion, now and then. A thread that has put off a signal may be stuck in the allocator.
void fatal_signals_repeat_overdue(void);

// Before a seccomp filter that would not let our handler work.
void fatal_signals_give_back(void);
