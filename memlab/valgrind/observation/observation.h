// SPDX-License-Identifier: GPL-2.0-or-later
// Observes the program's own allocator while it runs for real. Include this to turn that on and to feed it
// events.

#pragma once

#include "capture/mapping_calls.h"
#include "observation/malloc_calls.h"

// At most once, at start-up or when the first function is to be watched.
void observation_start(void);
Bool observation_is_on(void);

void observation_watch(const AllocatorFunction* function);

// These two do nothing while it is off. The second gives whether the change is the allocator's.
void observation_note_thread(ThreadId parent, ThreadId child);
Bool observation_note_mapping(ThreadId tid, const MappingChange* change);
