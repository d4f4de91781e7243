// SPDX-License-Identifier: GPL-2.0-or-later
// The values of the signals that a paused process has not yet taken.

#pragma once

#include "image/examiner/kernel_held.h"
#include "inspector/tracing/pause.h"

// Adds them to what kernel_held_read has found, in place of its UNREAD_SIGNALS.
void queued_signals_read(const Pause* pause, HeldPointers* held);
