// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a thread that can call dlopen and malloc now. The other threads run on, so a lock that one of them
// holds does no harm.

#pragma once

#include "image/walkers/objects.h"
#include "inspector/tracing/tracee.h"

// The code of a process.
typedef struct {
   Image image; // from copy_objects
   LoadedObjects objects;
   const LoadedObject* libc;
} Code;

// Call it between tracing_begin and tracing_end. Gives a thread that we hold, or refuses after some seconds.
Tracee safe_point_find(const Target* target, Code* code);
