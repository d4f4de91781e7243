// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the signal of a halt from a program that waits for signals. hooks/waits.c does that for the other
// calls.

#include "native/halting/signal.h"
#include "native/lifetime/real_calls.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

STAND_IN int signalfd(int fd, const sigset_t* wanted, int flags)
{
   real_calls_find();
   return libc.signalfd(fd, without_our_signal(wanted, &(sigset_t){{0}}), flags);
}

STAND_IN int sigwait(const sigset_t* restrict wanted, int* restrict number)
{
   real_calls_find();
   return libc.sigwait(without_our_signal(wanted, &(sigset_t){{0}}), number);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
