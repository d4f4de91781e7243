// SPDX-License-Identifier: GPL-2.0-or-later
// Works out which system call our signal has cut short.
//
// The kernel does not tell a handler. It puts the call's result over its number on amd64, and over its first
// argument on ARM.

#pragma once

#include "native/halting/context.h"

typedef struct {
   long number;
   long arguments[N_CALL_ARGUMENTS];
} SystemCall;

enum { UNKNOWN_CALL = -1 };

// What /proc showed of the thread just before the signal was sent.
typedef struct {
   enum { SIGHTING_NONE, SIGHTING_AWAKE, SIGHTING_ASLEEP } kind;
   SystemCall call; // these are for a thread that was asleep
   Addr sp, ip;
} Sighting;

typedef struct {
   SystemCall call;
   Bool has_first_argument;
   Bool was_seen_asleep, was_seen_elsewhere;
   ULong start_ns; // 0 if nobody noted it
} CutCall;

// The context must follow a system call. False if its number is not known.
Bool cut_call_identify(const ucontext_t* context, const Sighting* sighting, CutCall* cut);

// Whether the kernel has moved the thread back, to make the sighted call again.
Bool cut_call_was_rewound(const ucontext_t* context, const Sighting* sighting);
