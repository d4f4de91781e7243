// SPDX-License-Identifier: GPL-2.0-or-later
// Our signal, and the kernel's calls for signals. libc's own refuse to touch this one.

#pragma once

#include <signal.h>

#include "native/halting/context.h"

// glibc sends it to all threads for setuid and its like, and keeps the program from blocking it.
enum { OUR_SIGNAL = 33 };

typedef void (*SignalHandler)(Int number, siginfo_t* info, void* context);

// If there is another handler, it is put in `former` before it is replaced.
void signal_set_handler(SignalHandler handler, SignalHandler* former);

// Gives the kernel's result. The handler sees SI_QUEUE and the value.
long signal_send(Int pid, Int tid, Int value);

SignalSet signals_block(SignalSet blocked); // gives the former set
SignalSet signals_pending(void);
Bool signals_have_handler_that_interrupts(SignalSet signals);

// For a program that waits for signals. sigfillset leaves ours out, but memset does not, and sigdelset
// refuses it.
static inline const sigset_t* without_our_signal(const sigset_t* given, sigset_t* copy)
{
   if (!given)
      return NULL;
   SignalSet set;
   memcpy(&set, given, sizeof set);
   set &= ~SIGNAL_BIT(OUR_SIGNAL);
   return memcpy(copy, &set, sizeof set);
}
