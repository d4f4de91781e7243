// SPDX-License-Identifier: GPL-2.0-or-later
// A timer on the CPU time of each thread. It sends our signal, so the program keeps SIGPROF and its own
// timers.

#pragma once

#include <signal.h>

#include "core/base.h"

// Starts them for the threads that exist and for all later ones. Gives the time between two samples, which is
// never less than a tick of the kernel's clock.
//
// A thread that ends calls `on_missed` with the samples that were due and never came.
ULong timers_start(UInt rate, void (*on_missed)(UInt n_samples));

void timers_in_forked_child(void);

// Gives the number of samples that the signal stands for. After a stop it deletes the timer, and gives 0.
UInt timers_count_signal(const siginfo_t* info);
void timers_stop(void);

// Counts the threads that got no timer.
extern UInt n_threads_without_timer;
