// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the signal of a halt from a program that waits for signals. sigfillset leaves it out, but memset does
// not, and sigdelset refuses it.

#include "native/halting/signal.h"
#include "native/lifetime/real_calls.h"

static const sigset_t* without_our_signal(const sigset_t* given, sigset_t* copy)
{
   if (!given)
      return NULL;
   SignalSet set;
   memcpy(&set, given, sizeof set);
   set &= ~SIGNAL_BIT(OUR_SIGNAL);
   return memcpy(copy, &set, sizeof set);
}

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
