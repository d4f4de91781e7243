// SPDX-License-Identifier: GPL-2.0-or-later
// The relative timeouts of system calls that must be made again after a signal.

#pragma once

#include "core/base.h"

#define NS_PER_SECOND 1000000000ULL
#define NO_DEADLINE (~0ULL)

typedef enum {
   TIMEOUT_NONE,
   TIMEOUT_MS,
   TIMEOUT_TIMESPEC, // it and the next two are pointers
   TIMEOUT_TIMESPEC_64,
   TIMEOUT_TIMEVAL,
} TimeoutForm;

typedef struct {
   UChar form; // TimeoutForm
   UChar argument;
   Bool is_forgotten; // otherwise the kernel has written back how much time is left
} Timeout;

Timeout timeout_of(long number);

// Room for any of the forms.
typedef union {
   long narrow[2];
   Long wide[2];
} TimeoutValue;

// NO_DEADLINE if the call has no timeout, or one of many years.
ULong timeout_deadline(TimeoutForm form, long argument, ULong start_ns);

// Gives the argument for the time that is left, which it keeps in `value`. It rounds up.
long timeout_argument(TimeoutForm form, ULong deadline, TimeoutValue* value);

// Tells the program how much time is left, as select does.
void timeout_write_back(TimeoutForm form, long argument, const TimeoutValue* value);
