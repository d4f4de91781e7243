// SPDX-License-Identifier: GPL-2.0-or-later
// Holds all threads of a process for a moment.

#pragma once

#include "inspector/tracing/tracee.h"

typedef struct {
   VECTOR(Tracee) tracees; // in order of creation
   ULong began_us;
} Pause;

Pause pause_begin(const Target* target);

// Adds the threads to the image, without their names.
void pause_take_threads(const Pause* pause, Image* image);

// Gives the length of the pause in microseconds. Refuses if the process was killed meanwhile.
ULong pause_end(const Target* target, Pause* pause);
