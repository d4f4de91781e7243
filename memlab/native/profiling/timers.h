// SPDX-License-Identifier: GPL-2.0-or-later
// A timer on the CPU time of each thread. It sends our signal, so the program keeps SIGPROF and its own
// timers.

#pragma once

#include <signal.h>

#include "core/base.h"

// Starts them for the threads that exist and for all later ones. Gives the time between two samples, which is
// never less than a tick of the kernel's clock.
ULong timers_start(UInt rate);

void timers_in_forked_child(void);

// In the handler. After a stop it deletes the timer, and gives False.
Bool timers_are_wanted(const siginfo_t* info);
void timers_stop(void);

// From now on, no timer is made or deleted.
void timers_freeze(void);

// Counts the threads that got no timer.
extern UInt n_threads_without_timer;
