// SPDX-License-Identifier: GPL-2.0-or-later
// The ends of a program: exit, _exit, a fatal signal and the heap's limit. exec.c has the last one.

#pragma once

#include <ucontext.h>

#include "native/recording/recording.h"

// Once, before any destructor is registered, so that ours runs after all of them.
void endings_start(void);

// Writes the last report. The caller then lets the signal end the process.
void endings_report_signal(Int signal, const ucontext_t* context);

// For the recorder, on a thread that has passed the mark of the heap's growth or of its limit.
void endings_on_alarm(AlarmKind kind);
