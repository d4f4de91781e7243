// SPDX-License-Identifier: GPL-2.0-or-later
// --cpu-profile: samples the stack of each thread as it uses CPU time.

#pragma once

#include "core/stacks/frames.h"
#include "core/writers/json.h"

// On a thread of the program, after halting_claim_signal. It does nothing without the option.
void profiling_start(void);

// A child inherits no timer, and its profile starts empty.
void profiling_in_forked_child(void);

// For any task that shares the program's memory. Each timer goes when it next fires.
void profiling_stop(void);

// Writes the profile's field `cpu`, if there is one. Threads may run meanwhile.
void profiling_write(Json* json, Symbols* symbols);
