// SPDX-License-Identifier: GPL-2.0-or-later
// The values that come with signals: those of timers, and those that the process has queued for itself.

#pragma once

#include "kernel/held.h"

// Only for calls that succeeded.
void signal_values_after_syscall(UInt number, const UWord* arguments, UWord result);
void signal_values_note_delivery(Int signal);
void signal_values_forget_all(void);
void signal_values_for_each_held(HeldVisitor visit);
